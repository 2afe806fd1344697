package copilot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/logtail"
	"ca/internal/program"
	"ca/internal/program/kit"
)

// checkup is the damage found in a session, with what a repair needs.
type checkup struct {
	api.Checkup

	badInfo, badEvents, noStart bool
	// firstTime is the first sound event's timestamp.
	firstTime string
	refused   int
}

const (
	maxListed = 100
	// maxCheckedLine bounds memory. Of a longer line only the ends are checked.
	maxCheckedLine = 8 << 20

	dropLine = "dropped the line"
)

func (c *checkup) add(file string, line int, problem, remedy string) {
	c.Total++
	if c.Total <= maxListed {
		c.Damage = append(c.Damage, api.Damage{File: file, Line: line, Problem: problem, Remedy: remedy})
	}
}

var refusedLine = kit.LazyRegexp(`(?i)\bline (\d+)`)

// Check implements program.Repairer.
func (h Home) Check(session string, opts program.CheckOptions) (api.Checkup, error) {
	c, err := h.check(session, opts)
	return c.Checkup, err
}

func (h Home) check(session string, opts program.CheckOptions) (checkup, error) {
	var c checkup
	// A line's number means nothing once the log has changed.
	stamp, _ := files.StampOf(h.events(session))
	unchanged := stamp.Modified < opts.RefusedAt.UnixNano()
	if m := refusedLine().FindStringSubmatch(opts.Refusal); m != nil && unchanged && strings.Contains(opts.Refusal, session) {
		c.refused, _ = strconv.Atoi(m[1])
	}
	if data, err := h.readInfo(session); err == nil {
		if _, err := parseInfo(data); err != nil {
			c.badInfo = true
			c.add(h.workspaceFile(session), 0, err.Error(), "removed the file, which Copilot writes again")
		}
	} else if !files.Missing(err) {
		return c, err
	}
	path := h.events(session)
	f, err := files.Open(path)
	if files.Missing(err) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	defer f.Close()
	before, number := c.Total, 0
	err = logtail.Forward(f, 0, f.Size, maxCheckedLine, func(l logtail.Line) error {
		number++
		if l.Open && opts.Held {
			return nil
		}
		v := c.judge(l, number)
		if v.problem != "" {
			c.add(path, number, v.problem, v.remedy)
		}
		if v.keep && c.firstTime == "" {
			c.firstTime, c.noStart = v.time, v.eventType != sessionStart
		}
		return nil
	})
	if c.noStart {
		c.add(path, 1, "no session.start event", "added one")
	}
	c.badEvents = c.Total > before
	return c, err
}

// verdict is what to do with one line.
type verdict struct {
	keep            bool
	problem, remedy string
	eventType, time string
}

func (c *checkup) judge(l logtail.Line, number int) verdict {
	head, tail := withoutNULs(l.Head), withoutNULs(l.Tail)
	hadNULs := len(head) < len(l.Head) || len(tail) < len(l.Tail)
	if l.Tail == nil && len(bytes.TrimSpace(l.Head)) == 0 {
		return verdict{}
	}
	v, err := verdict{keep: true}, error(nil)
	if l.Tail == nil {
		v.eventType, v.time, err = checkEvent(head)
	} else if e := parseEnds(logtail.Line{Head: head, Tail: tail}); e.Type == "" && !hadNULs || e.Time.IsZero() {
		err = errNotJSON
	} else {
		v.eventType, v.time = e.Type, e.Time.Format(timeLayout)
	}
	switch {
	case err != nil && hadNULs:
		return verdict{problem: "NUL bytes in place of an event", remedy: dropLine}
	case err != nil && l.Open:
		return verdict{problem: "the last line is cut short", remedy: dropLine}
	case err != nil:
		return verdict{problem: err.Error(), remedy: dropLine}
	case hadNULs:
		v.problem, v.remedy = "NUL bytes", "removed them and kept the event"
	case number == c.refused && number > 1:
		return verdict{problem: "Copilot refused this " + v.eventType + " event", remedy: dropLine}
	case l.Open:
		v.problem, v.remedy = "no newline at the end", "added one"
	}
	return v
}

func withoutNULs(data []byte) []byte {
	if bytes.IndexByte(data, 0) < 0 {
		return data
	}
	return bytes.ReplaceAll(data, []byte{0}, nil)
}

// kind is a JSON value's type. Decoding into it copies nothing.
type kind byte

const (
	text    kind = '"'
	number  kind = '0'
	boolean kind = 't'
	object  kind = '{'
	array   kind = '['
	null    kind = 'n'
)

func (k *kind) UnmarshalJSON(data []byte) error {
	*k = kind(data[0])
	switch *k {
	case text, boolean, object, array, null:
	case 'f':
		*k = boolean
	default:
		*k = number
	}
	return nil
}

type field struct {
	name string
	kind kind
}

// dataFields gives the types in the events that make up a conversation, as
// Copilot's published schema has them. Other events and fields pass.
var dataFields = map[string][]field{
	sessionStart:          {{"sessionId", text}, {"version", number}, {"producer", text}, {"copilotVersion", text}, {"startTime", text}},
	sessionResume:         {{"resumeTime", text}, {"eventCount", number}},
	sessionError:          {{"errorType", text}, {"message", text}},
	userMessage:           {{"content", text}, {"transformedContent", text}, {"attachments", array}},
	turnStart:             {{"turnId", text}},
	turnEnd:               {{"turnId", text}},
	assistantMessage:      {{"messageId", text}, {"content", text}, {"toolRequests", array}, {"outputTokens", number}},
	toolStart:             {{"toolCallId", text}, {"toolName", text}},
	toolComplete:          {{"toolCallId", text}, {"success", boolean}, {"result", object}},
	permissionRequested:   {{"requestId", text}},
	permissionCompleted:   {{"requestId", text}},
	compactionComplete:    {{"success", boolean}},
	abort:                 {{"reason", text}},
	"assistant.reasoning": {{"reasoningId", text}, {"content", text}},
	"system.message":      {{"content", text}, {"role", text}},

	"session.model_change": {{"newModel", text}},
}

var errNotJSON = errors.New("not a JSON event")

func checkEvent(data []byte) (eventType, stamp string, err error) {
	var e struct {
		Type   string          `json:"type"`
		Time   string          `json:"timestamp"`
		ID     kind            `json:"id"`
		Parent kind            `json:"parentId"`
		Data   map[string]kind `json:"data"`
	}
	var wrongType *json.UnmarshalTypeError
	if err := json.Unmarshal(data, &e); err != nil && !errors.As(err, &wrongType) || e.Type == "" {
		return "", "", errNotJSON
	}
	wrong := func(name string) (string, string, error) {
		return "", "", fmt.Errorf("%s has the wrong type in a %s event", name, e.Type)
	}
	fields, known := dataFields[e.Type]
	switch {
	case !known:
		// A newer Copilot's event is not damage.
	case wrongType != nil:
		return wrong(wrongType.Field)
	case e.ID != text:
		return wrong("id")
	case !slices.Contains([]kind{0, text, null}, e.Parent):
		return wrong("parentId")
	}
	for _, f := range fields {
		if got, present := e.Data[f.name]; present && got != f.kind && got != null {
			return wrong("data." + f.name)
		}
	}
	return e.Type, e.Time, nil
}
