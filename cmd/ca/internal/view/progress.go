package view

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"

	"ca/internal/render"
)

// Progress shows a line for each job that is under way, until it is done. On a
// terminal it redraws them in place. Elsewhere, or if they do not fit, it prints
// only the lines of jobs that are held up, once each.
type Progress struct {
	out  io.Writer
	mu   sync.Mutex
	jobs []Job
	// drawn is how many lines the next draw must erase.
	drawn int
}

// Job is one line of a Progress.
type Job struct {
	Line   string
	HeldUp bool
}

// NewProgress returns a display that writes to out.
func NewProgress(out io.Writer) *Progress { return &Progress{out: out} }

// Show replaces the jobs.
func (p *Progress) Show(jobs []Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.draw(jobs)
}

// Track returns a function that shows where each agent stands. An agent for which jobOf returns
// false has finished, and gets one line that stays, which show prints. An empty job has no line.
func Track[Row interface{ Address() string }](p *Progress, jobOf func(Row) (Job, bool), show func(Row)) func([]Row) {
	shown := map[string]bool{}
	return func(rows []Row) {
		var jobs []Job
		var finished []Row
		for _, r := range rows {
			switch job, isUnderWay := jobOf(r); {
			case isUnderWay && job.Line != "":
				jobs = append(jobs, job)
			case !isUnderWay && !shown[r.Address()]:
				finished, shown[r.Address()] = append(finished, r), true
			}
		}
		p.Show(jobs)
		for _, r := range finished {
			p.Above(func() { show(r) })
		}
	}
}

// Above makes room for something that stays on the screen, which write prints.
func (p *Progress) Above(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	write()
	p.draw(p.jobs)
}

func (p *Progress) erase() {
	if p.drawn > 0 {
		fmt.Fprintf(p.out, "\r\x1b[%dA\x1b[J", p.drawn)
	}
	p.drawn = 0
}

func (p *Progress) draw(jobs []Job) {
	var width, height int
	if terminal, isFile := p.out.(*os.File); isFile {
		width, height, _ = term.GetSize(int(terminal.Fd()))
	}
	inPlace := len(jobs) < height && os.Getenv("TERM") != "dumb"
	var b strings.Builder
	for _, job := range jobs {
		switch {
		case inPlace:
			b.WriteString(render.Clip(job.Line, width-1) + "\n")
			p.drawn++
		case job.HeldUp && !slices.Contains(p.jobs, job):
			b.WriteString(render.Line(job.Line) + "\n")
		}
	}
	p.jobs = jobs
	_, _ = io.WriteString(p.out, b.String())
}
