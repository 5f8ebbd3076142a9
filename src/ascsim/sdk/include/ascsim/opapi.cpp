// libopapi.so: what aclnn/acl_meta.h defines, for programs that look it up by name.
#define ASCSIM_ACLNN_API extern "C"
#include "aclnn/acl_meta.h"
