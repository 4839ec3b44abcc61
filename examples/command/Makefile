MANYCELL_OUT ?= .
MANYCELL_LIB_SUFFIX ?= .so

$(MANYCELL_OUT)/libgaps$(MANYCELL_LIB_SUFFIX): gaps.o
	$(CC) -shared $(LDFLAGS) -o $@ $^
