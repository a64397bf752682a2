# /// script
# [tool.crosswire]
# summary = "A stored case"
# real_cuda = "CUDA graphs"
# ///
