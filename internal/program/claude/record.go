package claude

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// line is one of a transcript's, with the fields that ca uses.
type line struct {
	Type    string    `json:"type"`
	Subtype string    `json:"subtype"`
	ID      string    `json:"uuid"`
	Time    time.Time `json:"timestamp"`
	Cwd     string    `json:"cwd"`
	// Entrypoint is "cli" unless another app has run Claude.
	Entrypoint  string `json:"entrypoint"`
	IsSidechain bool   `json:"isSidechain"`
	IsMeta      bool   `json:"isMeta"`
	IsSummary   bool   `json:"isCompactSummary"`
	IsError     bool   `json:"isApiErrorMessage"`
	// Source is "typed" or "queued" for a person's prompt. Older versions give none.
	Source     string `json:"promptSource"`
	Background int    `json:"pendingBackgroundAgentCount"`
	// PermissionMode is a prompt's, and the next two are a reply's.
	PermissionMode string `json:"permissionMode"`
	RequestedModel string `json:"requestedModel"`
	Effort         string `json:"effort"`
	Message        struct {
		Model   string          `json:"model"`
		Content json.RawMessage `json:"content"`
		Stop    string          `json:"stop_reason"`
	} `json:"message"`
	Attachment struct {
		Type   string          `json:"type"`
		Mode   string          `json:"commandMode"`
		Prompt json.RawMessage `json:"prompt"`
	} `json:"attachment"`
	// Result is an object for most tools, and a string for an error.
	Result json.RawMessage `json:"toolUseResult"`
}

// block is one part of a message.
type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Call    string          `json:"tool_use_id"`
	Content json.RawMessage `json:"content"`
}

// blocksOf reads content that is a list of blocks, or a string.
func blocksOf(content json.RawMessage) (blocks []block) {
	if bytes.HasPrefix(content, []byte(`"`)) {
		return []block{{Type: "text", Text: kit.Plain(content)}}
	}
	kit.Decode(content, &blocks)
	return blocks
}

func textOf(blocks []block) string {
	var parts []string
	for _, b := range blocks {
		if b.Type == "text" {
			parts = append(parts, b.Text)
		}
	}
	return strings.Join(parts, "\n")
}

var pasteTag = kit.LazyRegexp(`\n*</?pasted_content id="\w+">\n?`)

// Parse implements kit.Format.
func (home) Parse(text []byte) kit.Record {
	// These copies of whole requests are most of a transcript, and begin with their type.
	if bytes.HasPrefix(text, []byte(`{"type":"api-request`)) {
		return kit.Record{}
	}
	var l line
	if kit.Decode(text, &l); l.IsSidechain {
		return kit.Record{}
	}
	r := kit.Record{ID: l.ID, Time: l.Time, Dir: l.Cwd, Settings: l.settings()}
	switch {
	case l.Type == "user":
		l.readUser(&r)
	case l.Type == "assistant":
		l.readAssistant(&r)
	case l.Type == "system" && l.Subtype == "turn_duration":
		r.Kind, r.Background = kit.End, l.Background
	case l.Attachment.Type == "queued_command" && l.Attachment.Mode == "prompt":
		r.Kind, r.Steers, r.Text = kit.Prompt, true, promptText(textOf(blocksOf(l.Attachment.Prompt)))
	}
	return r
}

func promptText(text string) string {
	return strings.TrimSpace(pasteTag().ReplaceAllString(text, "\n"))
}

// readUser tells a prompt from the results, notices and commands that are written as the user's too.
func (l line) readUser(r *kit.Record) {
	blocks := blocksOf(l.Message.Content)
	text := textOf(blocks)
	switch isTyped := l.Source == "typed" || l.Source == "queued"; {
	case len(blocks) > 0 && blocks[0].Type == "tool_result":
		r.Kind, r.Call, r.Text = kit.Result, blocks[0].Call, textOf(blocksOf(blocks[0].Content))
		var result struct {
			Answers json.RawMessage `json:"answers"`
		}
		if kit.Decode(l.Result, &result); result.Answers != nil {
			r.Asks, r.Text = true, strings.Join(kit.Values(result.Answers), "\n")
		}
	case isTyped:
		r.Kind, r.Text = kit.Prompt, promptText(text)
	case strings.HasPrefix(text, "[Request interrupted by user"):
		r.Kind = kit.Abort
	case l.IsMeta || l.IsSummary || kit.StartsWith(text, "<local-command", "<command-", "<bash-"):
	default:
		r.Kind, r.Text, r.Automatic = kit.Prompt, promptText(text), l.Source != "" || strings.HasPrefix(text, "<")
	}
}

func (l line) readAssistant(r *kit.Record) {
	blocks := blocksOf(l.Message.Content)
	r.Text = textOf(blocks)
	call := slices.IndexFunc(blocks, func(b block) bool { return b.Type == "tool_use" })
	switch {
	case l.IsError:
		r.Kind = kit.Failure
	case l.Message.Model == "<synthetic>":
		// Claude writes this itself, to close a turn that was cut off.
	case call >= 0:
		b := blocks[call]
		r.Kind, r.Call, r.Text = kit.Call, b.ID, b.Name+": "+strings.Join(kit.Values(b.Input), "\n")
		if question := kit.QuestionsIn(b.Input); question != "" {
			r.Asks, r.Text = true, question
		}
	case r.Text != "":
		r.Kind, r.Final = kit.Reply, l.Message.Stop != "tool_use"
	}
}

// Claude keeps a session's schedules only in its transcript, and reads them back at a resume.

// job is what CronCreate, CronDelete or ScheduleWakeup returns.
type job struct {
	ID        string `json:"id"`
	Schedule  string `json:"humanSchedule"`
	Recurring bool   `json:"recurring"`
	// The times are in milliseconds.
	NextAt int64 `json:"nextFireAt"`
	WakeAt int64 `json:"scheduledFor"`
	MaxAge int64 `json:"maxAgeMs"`
}

// schedules gives, by id, when each job will have run for the last time.
type schedules map[string]time.Time

// mayTellOfJob rules out nearly every line without parsing it.
func mayTellOfJob(text []byte) bool {
	return bytes.Contains(text, []byte(`"toolUseResult":{"id":`)) || bytes.Contains(text, []byte(`"toolUseResult":{"scheduledFor":`))
}

func (all schedules) apply(text []byte) {
	// Versions that do not say let a recurring job run for a week.
	const usualAge = 7 * 24 * time.Hour
	var l line
	var j job
	kit.Decode(text, &l)
	kit.Decode(l.Result, &j)
	switch {
	case j.WakeAt != 0:
		all["wakeup"] = time.UnixMilli(j.WakeAt)
	case j.Schedule == "":
		delete(all, j.ID)
	case j.Recurring || j.NextAt == 0:
		all[j.ID] = l.Time.Add(cmp.Or(time.Duration(j.MaxAge)*time.Millisecond, usualAge))
	default:
		all[j.ID] = time.UnixMilli(j.NextAt)
	}
}

func (all schedules) count(now time.Time) (n int) {
	for _, end := range all {
		if end.After(now) {
			n++
		}
	}
	return n
}

func (f finder) Duties(ctx context.Context, in program.Instance, ids []string) (program.Duties, error) {
	e, _ := readEntry(in.Inner().Log)
	isRemote := e.Bridge != "" || syntax.Parse(in.Inner().Args).Has("--remote-control", "--rc")
	jobs := schedules{}
	keep := func(_ files.File, l logtail.Line) bool { return mayTellOfJob(l.Head) }
	err := logtail.Filter(ctx, []string{f.Path(ids[0])}, kit.MaxLine, keep, func(_ int, _ files.File, l logtail.Line) error {
		jobs.apply(l.Head)
		return nil
	})
	return program.Duties{Schedules: jobs.count(time.Now()), Remote: isRemote}, err
}

// Fork implements program.Sessions. It renames each job's result, so that Claude does not run the job in the copy too.
func (s sessions) Fork(ctx context.Context, from, to, dir string) (program.Duties, error) {
	project := s.Dir() + "/" + slug(files.Real(dir))
	if len(filepath.Base(project)) > longestSlug {
		// Claude resumes a session from wherever its one file is.
		project = filepath.Dir(s.Path(from))
	}
	jobs := schedules{}
	staysAnchored := files.Same(s.Anchor(from).Dir, dir)
	err := s.Copy(ctx, from, project+"/"+to+".jsonl", func(text []byte) []byte {
		if !staysAnchored {
			text = withoutAnchor(text)
		}
		if mayTellOfJob(text) {
			jobs.apply(text)
			text = bytes.Replace(text, []byte(`"toolUseResult":`), []byte(`"toolUseResultBeforeFork":`), 1)
		}
		return bytes.ReplaceAll(text, []byte(`:"`+from+`"`), []byte(`:"`+to+`"`))
	})
	return program.Duties{Schedules: jobs.count(time.Now())}, err
}
