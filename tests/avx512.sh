#!/usr/bin/env bash
# Tests the AVX-512 kernel on a machine without it, by booting Linux in the Bochs emulator.
# Needs Debian on x86-64. On a CPU that has AVX-512, `cargo test` does all this and more.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/packages.sh
need_packages bochs bochs-term bochsbios vgabios isolinux syslinux-common busybox-static genisoimage cpio

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{iso,root}
cp -r --parents formats/golden tests/filters/fixtures tests/mutable/vectors "$work/root"
cp /bin/busybox "$work/root"
for binary in $(cargo test --no-default-features --lib --test filters --no-run 2>&1 | sed -n 's/.*Executable.*(\(.*\))/\1/p'); do
    name=$(basename "$binary")
    strip -o "$work/root/${name%-*}" "$binary"
    ldd "$binary" | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory "$work/root"
done
cat >"$work/root/init" <<'INIT'
#!/busybox sh
export SEGFILTER_EXPECT_KERNEL=avx512
/segfilter kernel && /filters golden:: && echo "AVX-512 passed"
/busybox sleep 1
/busybox poweroff -f
INIT
chmod +x "$work/root/init"

cd "$work"
(cd root && find . | cpio --quiet --create --format=newc) >iso/initrd
apt-get download -qq "$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p' | head -1)"
dpkg-deb --fsys-tarfile linux-image-*.deb | tar --extract --to-stdout --wildcards './boot/vmlinuz-*' >iso/vmlinuz
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 iso
# Bochs misreports the size of compacted register state, which would make Linux turn AVX off.
echo "default vmlinuz initrd=initrd console=ttyS0,115200 quiet mitigations=off cryptomgr.notests clearcpuid=xsaves,xsavec,pku,fsrm" >iso/isolinux.cfg
genisoimage -quiet -o boot.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table iso
cat >bochsrc <<'BOCHS'
megs: 512
cpu: model=corei7_icelake_u, ips=200000000
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console.txt
display_library: term
speaker: enabled=0
log: bochs.log
panic: action=fatal
BOCHS
# Debian's build starts in its debugger, and its display wants a terminal. Powering off counts as a failure.
echo continue >commands
TERM=vt100 timeout 1800 script --quiet --command 'bochs -q -f bochsrc -rc commands' /dev/null </dev/null >screen.txt || true
cat console.txt || tail bochs.log screen.txt
grep --quiet 'AVX-512 passed' console.txt
