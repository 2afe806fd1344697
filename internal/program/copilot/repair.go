package copilot

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// Repair implements program.Repairer.
func (h Home) Repair(session string, opts program.CheckOptions, backup string, unheld func() error) (api.Checkup, error) {
	c, err := h.check(session, opts)
	if err == nil && c.Total > 0 {
		err = h.mend(session, c, backup, unheld)
	}
	return c.Checkup, err
}

func (h Home) mend(session string, c checkup, backup string, unheld func() error) error {
	for _, path := range []string{h.events(session), h.workspaceFile(session)} {
		if err := files.Copy(path, filepath.Join(backup, filepath.Base(path))); err != nil && !files.Missing(err) {
			return fmt.Errorf("the backup failed, so nothing was changed: %w", err)
		}
	}
	if c.badEvents {
		err := files.WriteFrom(h.events(session), func(w io.Writer) error {
			if err := h.rewrite(w, session, c); err != nil {
				return err
			}
			return unheld()
		})
		if err != nil {
			return err
		}
	}
	if c.badInfo {
		return os.Remove(h.workspaceFile(session))
	}
	return nil
}

func (h Home) rewrite(w io.Writer, session string, c checkup) error {
	f, err := files.Open(h.events(session))
	if err != nil {
		return err
	}
	defer f.Close()
	if c.noStart {
		if _, err := io.WriteString(w, startEvent(session, c.firstTime)); err != nil {
			return err
		}
	}
	out, number := nulFilter{w}, 0
	return logtail.Forward(f, 0, f.Size, maxCheckedLine, func(l logtail.Line) error {
		number++
		if !c.judge(l, number).keep {
			return nil
		}
		return l.Copy(out, f)
	})
}

func startEvent(session, stamp string) string {
	at, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		at = time.Now()
	}
	const data = `{"sessionId":%q,"version":1,"producer":"copilot-agent","copilotVersion":"unknown","startTime":%q}`
	return eventLine(sessionStart, at, fmt.Sprintf(data, session, at.UTC().Format(timeLayout)))
}

// eventLine returns an event of ca's own making, as Copilot would write it.
func eventLine(kind string, at time.Time, data string) string {
	const line = `{"type":%q,"data":%s,"id":%q,"timestamp":%q,"parentId":null}` + "\n"
	return fmt.Sprintf(line, kind, data, uuid.NewString(), at.UTC().Format(timeLayout))
}

type nulFilter struct{ io.Writer }

func (n nulFilter) Write(p []byte) (int, error) {
	_, err := n.Writer.Write(withoutNULs(p))
	return len(p), err
}
