package logtail

import (
	"context"
	"errors"
	"runtime"

	"ca/internal/files"
)

// chunkSize is how much of a log one core takes at a time.
const chunkSize = 8 << 20

// chunk is the lines that start in one stretch of a log.
type chunk struct {
	path     int
	from, to int64
	// kept are the starts and ends of the lines to visit. Only they are held, so
	// memory does not grow with the lines' size. done is closed once they are known.
	kept [][2]int64
	err  error
	done chan struct{}
}

// Filter calls keep for the whole lines of the logs, on every core, and then visit
// for each line that was kept, in order. Missing logs are skipped. visit is given
// the index of the path.
func Filter(ctx context.Context, paths []string, limit int, keep func(files.File, Line) bool, visit func(int, files.File, Line) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// An over-long line takes far more memory to look into than the others.
	longSlots := make(chan struct{}, 4)
	limited := func(f files.File, l Line) bool {
		if l.Tail != nil {
			longSlots <- struct{}{}
			defer func() { <-longSlots }()
		}
		return keep(f, l)
	}
	chunks := make(chan *chunk, runtime.GOMAXPROCS(0))
	go func() {
		defer close(chunks)
		for i, path := range paths {
			// A log that cannot be read still gets a chunk, which says why.
			stamp, _ := files.StampOf(path)
			for from := int64(0); from == 0 || from < stamp.Size; from += chunkSize {
				c := &chunk{path: i, from: from, to: from + chunkSize, done: make(chan struct{})}
				select {
				case chunks <- c:
					go c.sift(path, limit, limited)
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	var unread []error
	failed := -1
	for c := range chunks {
		<-c.done
		if c.err != nil && !files.Missing(c.err) && c.path != failed {
			unread, failed = append(unread, c.err), c.path
		}
		if err := c.replay(paths[c.path], limit, visit); err != nil {
			return err
		}
	}
	return errors.Join(append(unread, ctx.Err())...)
}

// errEnough ends a scan early.
var errEnough = errors.New("enough")

func (c *chunk) sift(path string, limit int, keep func(files.File, Line) bool) {
	defer close(c.done)
	f, err := files.Open(path)
	c.err = err
	if err != nil {
		return
	}
	defer f.Close()
	start, to := c.from, min(c.to, f.Size)
	if start > 0 && start < to {
		// The line that reaches into the chunk is the earlier chunk's.
		_ = Forward(f, start-1, to, endSize, func(l Line) error { start = l.End + 1; return errEnough })
	}
	if start >= to {
		return
	}
	err = Forward(f, start, f.Size, limit, func(l Line) error {
		if !l.Open && keep(f, l) {
			c.kept = append(c.kept, [2]int64{l.Start, l.End})
		}
		if l.End+1 >= to {
			return errEnough
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		c.err = err
	}
}

func (c *chunk) replay(path string, limit int, visit func(int, files.File, Line) error) error {
	if len(c.kept) == 0 {
		return nil
	}
	f, err := files.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, span := range c.kept {
		// A log that has been cut short meanwhile no longer has the line.
		if l, err := readLine(f, span[0], span[1], limit); err == nil {
			if err := visit(c.path, f, l); err != nil {
				return err
			}
		}
	}
	return nil
}
