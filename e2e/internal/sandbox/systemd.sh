# Boots systemd with the journal and no other service.

# Packages install here. The overlay would hide any mount below it, so it covers no more than this.
for path in /usr/bin /usr/local/bin /usr/share/doc; do
	overlay "$path" "$path"
done

# None of the host's units or generators may run.
mkdir units
cp /usr/lib/systemd/system/systemd-journald{.service,.socket,-dev-log.socket} units/
for path in {/etc,/usr/lib}/systemd/system{,-generators} /usr/local/lib/systemd; do
	if [[ -d $path ]]; then mount -t tmpfs -o mode=755 tmpfs "$path"; fi
done
cp units/* /usr/lib/systemd/system/
for target in sysinit basic shutdown; do
	printf '[Unit]\nDefaultDependencies=no\n' >"/usr/lib/systemd/system/$target.target"
done
printf '[Unit]\nWants=systemd-journald.service\n' >/usr/lib/systemd/system/multi-user.target
printf '[Journal]\nReadKMsg=no\nAudit=no\n' >/etc/systemd/journald.conf
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
install -d -m 2755 -g systemd-journal /run/log/journal

# Nor may it reach the host's console, kernel log or temporary files.
mkdir dev
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
	cp --archive "/dev/$device" dev/
done
ln -s /proc/self/fd dev/fd
ln -s pts/ptmx dev/ptmx
mount --move dev /dev
mount -o remount,bind,ro /sys
mount -t tmpfs tmpfs /tmp

exec env -i container=e2e /usr/lib/systemd/systemd --unit=multi-user.target
