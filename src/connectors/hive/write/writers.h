#pragma once

#include "contract/plugin.h"

namespace sluice::hive {

Plugin<Sink> HiveWriter();

// Teaches hdfswriter to register the partition that it writes.
void AddRegistration(Plugin<Sink>& hdfs_writer);

}  // namespace sluice::hive
