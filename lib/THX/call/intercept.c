#include "THX/call/intercept.h"

_Thread_local thx_interceptor *thx_interception;
