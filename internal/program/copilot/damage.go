package copilot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ca/internal/files"
)

// Damage is one thing that would make Copilot refuse a session.
type Damage struct {
	File string `json:"file"`
	// Line is 0 when the whole file is at fault.
	Line    int    `json:"line"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

func (d Damage) String() string {
	if d.Line == 0 {
		return d.File + ": " + d.Problem
	}
	return fmt.Sprintf("%s line %d: %s", d.File, d.Line, d.Problem)
}

// Checkup is the damage found in a session.
type Checkup struct {
	// Damage holds the first maxListed of Total.
	Damage []Damage `json:"damage"`
	Total  int      `json:"total"`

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

func (c *Checkup) add(d Damage) {
	if c.Total++; c.Total <= maxListed {
		c.Damage = append(c.Damage, d)
	}
}

// CheckOptions is what is known of a session besides its files.
type CheckOptions struct {
	// Held is true if a live process may be part-way through writing a line.
	Held bool
	// Refusal is what Copilot said when it last failed to load the session,
	// if the log has not changed since. It may name a line whose fault lies
	// in a field that ca does not know.
	Refusal string
}

var refusedLine = lazyRegexp(`(?i)\bline (\d+)`)

// Check reads a whole session, in constant memory, and changes nothing.
func (h Home) Check(session string, opts CheckOptions) (Checkup, error) {
	var c Checkup
	if m := refusedLine().FindStringSubmatch(opts.Refusal); m != nil && strings.Contains(opts.Refusal, session) {
		c.refused, _ = strconv.Atoi(m[1])
	}
	if data, err := h.InfoFile(session); err == nil {
		if _, err := ParseInfo(data); err != nil {
			c.badInfo = true
			c.add(Damage{h.workspaceFile(session), 0, err.Error(), "removed the file, which Copilot writes again"})
		}
	} else if !files.Missing(err) {
		return c, err
	}
	path := h.Events(session)
	f, err := files.Open(path)
	if files.Missing(err) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	defer f.Close()
	before, number := c.Total, 0
	err = scanForward(f, 0, f.Size, maxCheckedLine, func(l line) error {
		if number++; l.open && opts.Held {
			return nil
		}
		v := c.judge(l, number)
		if v.problem != "" {
			c.add(Damage{path, number, v.problem, v.remedy})
		}
		if v.keep && c.firstTime == "" {
			c.firstTime, c.noStart = v.time, v.eventType != sessionStart
		}
		return nil
	})
	if c.noStart {
		c.add(Damage{path, 1, "no session.start event", "added one"})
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

func (c *Checkup) judge(l line, number int) verdict {
	head, tail := withoutNULs(l.head), withoutNULs(l.tail)
	hadNULs := len(head) < len(l.head) || len(tail) < len(l.tail)
	if l.tail == nil && len(bytes.TrimSpace(l.head)) == 0 {
		return verdict{}
	}
	v, err := verdict{keep: true}, error(nil)
	if l.tail == nil {
		v.eventType, v.time, err = checkEvent(head)
	} else if e := parseEnds(line{head: head, tail: tail}); e.Type == "" && !hadNULs || e.Time.IsZero() {
		err = errNotJSON
	} else {
		v.eventType, v.time = e.Type, e.Time.Format(timeLayout)
	}
	switch {
	case err != nil && hadNULs:
		return verdict{problem: "NUL bytes in place of an event", remedy: dropLine}
	case err != nil && l.open:
		return verdict{problem: "the last line is cut short", remedy: dropLine}
	case err != nil:
		return verdict{problem: err.Error(), remedy: dropLine}
	case hadNULs:
		v.problem, v.remedy = "NUL bytes", "removed them and kept the event"
	case number == c.refused && number > 1:
		return verdict{problem: "Copilot refused this " + v.eventType + " event", remedy: dropLine}
	case l.open:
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
	switch *k = kind(data[0]); *k {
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
