#!/bin/sh
# Usage: install.sh BUILD PREFIX LIBDIR
#
# Copies what cargo left in BUILD, with the headers and the package files, into PREFIX. LIBDIR is
# relative to it. Nothing that is installed names PREFIX, so the folder can be packed or moved.
set -eu
build=$1 prefix=$2 libdir=$3
repository=$(dirname "$0")/..
lib=$prefix/$libdir

fail() {
    echo "error: $1" >&2
    exit 1
}

[ "$(uname -s)" = Linux ] || fail "installing needs Linux; take the libraries from $build"
[ -f "$build/libtestwake.so" ] || fail "$build has no libtestwake.so; build it with cargo first"
case /$libdir/ in
    *//* | */./* | */../*) fail "LIBDIR must be a plain path below PREFIX, such as lib64" ;;
esac

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$repository/Cargo.toml")
soname=libtestwake.so.$(sed -n 's/^#define TW_ABI_VERSION //p' "$repository/include/testwake.h")
to_prefix=$(echo "$libdir" | sed 's|[^/][^/]*|..|g')

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Cargo's archive exposes SQLite and Rust's runtime, which clash with a program's own copies. This
# links what the API reaches into one object, in which every other name is local.
"${NM:-nm}" -D --defined-only "$build/libtestwake.so" | sed 's/.* //' > "$scratch/api"
sed 's/^/--undefined=/' "$scratch/api" > "$scratch/roots"
"${LD:-ld}" -r --gc-sections --force-group-allocation --strip-debug "@$scratch/roots" \
    "$build/libtestwake.a" -o "$scratch/testwake.o"
# ld leaves the weak references of discarded code as strong ones, which only stripping removes.
"${OBJCOPY:-objcopy}" --strip-unneeded --keep-global-symbols="$scratch/api" \
    --remove-section=.llvmbc --remove-section=.llvmcmd "$scratch/testwake.o"
"${AR:-ar}" rcsD "$scratch/libtestwake.a" "$scratch/testwake.o"

for template in "$repository"/ffi/*.in "$repository"/bindings/cmake/*.in; do
    sed -e "s|@VERSION@|$version|g" -e "s|@SONAME@|$soname|g" -e "s|@TO_PREFIX@|$to_prefix|g" \
        "$template" > "$scratch/$(basename "$template" .in)"
done

licenses=$prefix/share/licenses/testwake
umask 022
mkdir -p "$prefix/bin" "$prefix/include" "$lib/pkgconfig" "$lib/cmake/testwake" "$licenses"
install -m 755 "$build/testwake" "$prefix/bin"
install -m 755 "$build/libtestwake.so" "$lib/$soname"
ln -sf "$soname" "$lib/libtestwake.so"
install -m 644 "$scratch/libtestwake.a" "$lib"
install -m 644 "$repository"/include/testwake.h* "$prefix/include"
install -m 644 "$scratch/testwake.pc" "$lib/pkgconfig"
find "$scratch" "$repository/bindings/cmake" -maxdepth 1 -name '*.cmake' \
    -exec install -m 644 -t "$lib/cmake/testwake" {} +
install -m 644 "$repository/LICENSE" "$licenses"
echo "Installed testwake $version in $prefix"
