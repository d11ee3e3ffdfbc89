#pragma once

namespace sluice {

// Empties what RegisterSecret has gathered. Only between jobs, once the last one's output is masked.
void ForgetRegisteredSecrets();

}  // namespace sluice
