package hooks

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"ca/internal/duration"
	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/logtail"
)

// SetupTimeout is how long a command that RunShown runs may take: enough for an install.
const SetupTimeout = 30 * time.Minute

// RunShown runs a command that the user waits for, and gives show each line of its
// output as it comes. started is told its pid.
func RunShown(ctx context.Context, command string, env environ.List, started func(pid int), show func(line string)) error {
	limited, cancel := context.WithTimeout(ctx, SetupTimeout)
	defer cancel()
	output, err := files.Scratch()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := shell(limited, command, env)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return err
	}
	started(cmd.Process.Pid)
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	lines := follower{file: output, show: show}
	for {
		select {
		case <-time.After(100 * time.Millisecond):
			lines.read(false)
		case err := <-ended:
			if lines.read(true); err != nil && ctx.Err() == nil && limited.Err() != nil {
				return fmt.Errorf("it was killed after %s", duration.Text(SetupTimeout))
			}
			return cmp.Or(ctx.Err(), err)
		}
	}
}

// follower shows the lines of a file as it grows.
type follower struct {
	file   *os.File
	offset int64
	show   func(string)
}

// read leaves a line that has no end yet, unless it is the last.
func (f *follower) read(last bool) {
	const longest = 4 << 10
	info, err := f.file.Stat()
	if err != nil || info.Size() == f.offset {
		return
	}
	_ = logtail.Forward(f.file, f.offset, info.Size(), longest, func(l logtail.Line) error {
		if !l.Open || last {
			// A progress bar draws over itself, and only its last state is of use.
			text := strings.TrimRight(string(l.Head), "\r")
			f.show(ansi.Strip(text[strings.LastIndex(text, "\r")+1:]))
			f.offset = l.End + 1
		}
		return nil
	})
}
