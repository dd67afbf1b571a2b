# An object is rebuilt when a header that it included changes, or a setting that it was compiled with.
DEPENDENCY_FILES := $(shell find $(OBJ) -name '*.d' 2>/dev/null)
-include $(DEPENDENCY_FILES)

C_SETTINGS := $(strip $(CC) $(CFLAGS) $(BLAS_FLAGS) $(CUDA))
CUDA_SETTINGS := $(strip $(NVCC) $(CUDA_ARCH))

define remember
ifneq ($$(strip $$(file <$(OBJ)/$(1))),$$($(1)))
$$(shell mkdir -p $(OBJ))
$$(file >$(OBJ)/$(1),$$($(1)))
endif
endef
$(eval $(call remember,C_SETTINGS))
$(eval $(call remember,CUDA_SETTINGS))

$(patsubst %.d,%.o,$(filter %.c.d,$(DEPENDENCY_FILES))): $(OBJ)/C_SETTINGS
$(patsubst %.d,%.o,$(filter %.cu.d,$(DEPENDENCY_FILES))): $(OBJ)/CUDA_SETTINGS
