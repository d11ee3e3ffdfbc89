#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "storage/hdfs/cluster.h"
#include "storage/hdfs/hadoop_conf.h"

namespace sluice::storage {
namespace {

class HadoopConfTest : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void Write(const std::string& name, const std::string& body) const {
    std::ofstream(folder / name) << "<configuration>" << body << "</configuration>";
  }

  const std::filesystem::path folder = testing::TempDir() + "sluice-" + RandomHex(12);
  HadoopConf conf{{{"user.name", "etl"}}};
};

TEST_F(HadoopConfTest, LaterPropertiesWinThroughIncludesAndFallbacks) {
  Write("core-site.xml", "<property name='a' value='core'/><property name='b' value='core'/>");
  Write("more.xml", "<property><name> b </name><value>more</value></property>");
  Write("hdfs-site.xml",
        "<xi:include href='more.xml'><xi:fallback><property name='a' value='no'/></xi:fallback></xi:include>"
        "<xi:include href='absent.xml'><xi:fallback><property name='c' value='yes'/></xi:fallback>"
        "</xi:include><property name='d' value='last'/>");
  conf.ReadFolder(folder);
  const std::map<std::string, std::string> expected{
      {"a", "core"}, {"b", "more"}, {"c", "yes"}, {"d", "last"}};
  EXPECT_EQ(conf.GetAll(""), expected);
}

TEST_F(HadoopConfTest, RefusesBrokenMissingAndCircularFiles) {
  for (const char* body :
       {"<property>", "<xi:include href='absent.xml'/>", "<xi:include href='core-site.xml'/>"}) {
    Write("core-site.xml", body);
    EXPECT_THROW(conf.ReadFolder(folder), Error) << body;
  }
}

TEST_F(HadoopConfTest, ExpandsVariables) {
  setenv("SLUICE_TEST_EMPTY", "", /*replace=*/1);
  conf.Set("which", "one");
  conf.Set("host.one", "nn1");
  conf.Set("a", "${host.${which}}/${user.name}/${env.SLUICE_TEST_EMPTY:-x}${env.SLUICE_TEST_EMPTY-y}/${nil}");
  EXPECT_EQ(conf.Get("a"), "nn1/etl/x/${nil}");

  conf.Set("b", "${c}${c}");
  conf.Set("c", "${d}");
  conf.Set("d", "${c}");
  EXPECT_THROW(conf.Get("b"), Error);
}

TEST_F(HadoopConfTest, ReadsSizes) {
  conf.Set("size", " 128M ");
  EXPECT_EQ(conf.GetNumber("size", 0), 128 << 20);
  EXPECT_EQ(conf.GetNumber("unset", 3), 3);
  for (const char* bad : {"m", "-1", "1.5g", "9999999999t"}) {
    conf.Set("size", bad);
    EXPECT_THROW(conf.GetNumber("size", 0), Error) << bad;
  }
}

TEST_F(HadoopConfTest, FindsNameNodes) {
  using Addresses = std::vector<std::string>;
  conf.Set("dfs.ha.namenodes.ha", "x, y,");
  conf.Set("dfs.namenode.rpc-address.ha.x", "one:9000");
  conf.Set("dfs.namenode.rpc-address.ha.y", "two");
  conf.Set("dfs.namenode.rpc-address.lone", "three:1");
  EXPECT_EQ(FindCluster("ha", conf, "").name_nodes, (Addresses{"one:9000", "two:8020"}));
  EXPECT_EQ(FindCluster("ha:8020", conf, "").name_nodes, (Addresses{"one:9000", "two:8020"}));
  EXPECT_EQ(FindCluster("lone", conf, "").name_nodes, Addresses{"three:1"});
  EXPECT_EQ(FindCluster("127.0.0.1", conf, "").name_nodes, Addresses{"127.0.0.1:8020"});
  EXPECT_THROW(FindCluster("", conf, ""), Error);
}

}  // namespace
}  // namespace sluice::storage
