package proc

import "golang.org/x/sys/unix"

// HasUnreadInput reports whether a terminal holds keys that nothing has read yet.
// While it takes input by the line, only whole lines count.
func HasUnreadInput(tty string) bool {
	fd, err := unix.Open(tty, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	return HasInput(fd)
}

// HasInput is HasUnreadInput for a terminal that is open.
func HasInput(fd int) bool {
	count, err := unix.IoctlGetInt(fd, countInput)
	return err == nil && count > 0
}
