sluice_library(base Arrow::arrow_shared fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
