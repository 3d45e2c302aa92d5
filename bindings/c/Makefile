# Builds and installs the C library, with GNU make and binutils:
#
#   make -C bindings/c install [PREFIX=/usr/local] [ROCKSDB=the prefix of an installed RocksDB 11.8]

PREFIX ?= /usr/local
PROFILE ?= release
CARGO_TARGET_DIR ?= ../../target
OBJCOPY ?= objcopy

version := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
soname := libsegfilter.so.$(basename $(version))
built := $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
out := $(built)/c
prefix := $(abspath $(PREFIX))
libs := -lpthread -ldl -lm

ifdef ROCKSDB
rocksdb := $(abspath $(ROCKSDB))
found := $(shell sed -n 's/^.define ROCKSDB_M[AJIN]*OR //p' $(rocksdb)/include/rocksdb/version.h | paste -sd.)
ifneq ($(found),11.8)
$(error segfilter supports RocksDB 11.8 only, and $(rocksdb) has $(or $(found),none))
endif
# With this set, Cargo links that RocksDB and compiles none.
export ROCKSDB_LIB_DIR ?= $(firstword $(dir $(wildcard $(rocksdb)/lib*/librocksdb.so $(rocksdb)/lib/*/librocksdb.so)))
ifeq ($(ROCKSDB_LIB_DIR),)
$(error $(rocksdb) has no librocksdb.so)
endif
features := --features rocksdb
defines := -DSEGFILTER_ROCKSDB
libs += -L$(ROCKSDB_LIB_DIR) -Wl,-rpath,$(ROCKSDB_LIB_DIR) -lrocksdb -lstdc++
endif

.PHONY: all install header lint

# Cargo's archive also exports Rust's runtime, zstd and the RocksDB shim. So it is linked into one object, in
# which only the header's functions stay visible, and both libraries are made from that.
all:
	cargo build --locked --package segfilter-c --profile $(PROFILE) --target-dir $(CARGO_TARGET_DIR) $(features)
	mkdir -p $(out)
	$(CC) -E -P $(defines) include/segfilter.h | grep -o 'segfilter_[a-z0-9_]*(' | tr -d '(' >$(out)/exports
	$(LD) -r --gc-sections --force-group-allocation --strip-debug $$(sed 's/^/--require-defined=/' $(out)/exports) \
	    $(built)/libsegfilter_c.a -o $(out)/segfilter.o
	$(OBJCOPY) --keep-global-symbols=$(out)/exports --remove-section='.llvm*' $(out)/segfilter.o
	rm -f $(out)/libsegfilter.a
	$(AR) rcs $(out)/libsegfilter.a $(out)/segfilter.o
	$(CC) -shared -Wl,-soname,$(soname),-z,defs,--gc-sections $(LDFLAGS) $(out)/segfilter.o $(libs) -o $(out)/$(soname)

install: all
	install -D -m 644 -t $(DESTDIR)$(prefix)/include include/segfilter.h
	install -D -m 644 -t $(DESTDIR)$(prefix)/lib $(out)/libsegfilter.a $(out)/$(soname)
	ln -sf $(soname) $(DESTDIR)$(prefix)/lib/libsegfilter.so
	mkdir -p $(DESTDIR)$(prefix)/lib/pkgconfig
	sed -e 's|@prefix@|$(prefix)|; s|@version@|$(version)|; s|@defines@|$(defines)|; s|@libs@|$(libs)|' \
	    segfilter.pc.in >$(DESTDIR)$(prefix)/lib/pkgconfig/segfilter.pc

header:
	WRITE_HEADER=1 cargo test --package segfilter-c --test header

lint:
	cargo fmt --check --package segfilter-c
	cargo clippy --locked --package segfilter-c --all-targets --target-dir $(CARGO_TARGET_DIR) $(features) -- -D warnings
