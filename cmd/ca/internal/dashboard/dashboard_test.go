package dashboard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"ca/cmd/ca/internal/machines"
	"ca/configs"
	"ca/internal/api"
)

// recorder is a machine that only notes what it is told. A send to it never arrives.
type recorder struct {
	api.Here
	told []string
}

func (r *recorder) Handlers() api.Handlers {
	h := api.Handlers{}
	api.Bind(h, api.MarkReadVerb, func(_ context.Context, a api.Args[string]) (api.None, error) {
		r.told = append(r.told, "read "+a.Name+" "+a.How)
		return api.None{}, nil
	})
	api.Bind(h, api.AnswerVerb, func(_ context.Context, a api.Args[api.Answer]) (api.Answered, error) {
		r.told = append(r.told, "answer "+a.Name+" "+a.How.Request+" "+a.How.Choice)
		return api.Answered{}, nil
	})
	api.Bind(h, api.SendVerb, func(ctx context.Context, _ api.Args[api.Message]) (api.Sent, error) {
		<-ctx.Done()
		return api.Sent{}, ctx.Err()
	})
	return h
}

func phone(t *testing.T, rows ...api.Agent) (*model, *recorder) {
	m, fleet := newModel(t.Context(), Options{Paint: true}), &recorder{}
	m.fleet, _ = machines.New(&configs.Config{}, fleet, api.User{}, machines.Options{})
	m.Update(tea.WindowSizeMsg{Width: 45, Height: 22})
	m.Update(fleetMsg{rows: rows})
	return m, fleet
}

func asking(name, id, text string) api.Agent {
	return api.Agent{Name: name, State: api.Waiting, Request: &api.Request{ID: id, Text: text, Choices: []string{"Yes", "No"}, Answerable: true}}
}

func done(name string, unread bool) api.Agent {
	return api.Agent{Name: name, State: api.Idle, Outcome: api.TurnDone, Result: "r1", Unread: unread}
}

func TestADigitAnswersOnlyWhatHasBeenShown(t *testing.T) {
	m, fleet := phone(t, asking("a", "first", "Run: ls"))
	press := func() {
		if cmd := m.browse("1"); cmd != nil {
			cmd()
		}
	}
	press()
	press()
	m.Update(fleetMsg{rows: []api.Agent{asking("a", "second", "Run: rm")}})
	press()
	if want := []string{"answer a first 1"}; !slices.Equal(fleet.told, want) {
		t.Fatalf("got %q, want %q", fleet.told, want)
	}
	m.asked["a"] = asked{id: "second"}
	if press(); len(fleet.told) != 2 {
		t.Fatalf("got %q", fleet.told)
	}
}

func TestADigitIsNotTakenTooSoon(t *testing.T) {
	many := asking("c", "id", "Which?")
	many.Request.Choices = make([]string, 12)
	m, _ := phone(t, asking("a", "id", "Run: ls"), asking("b", "first", "Run: ls"), many)
	m.Update(fleetMsg{rows: []api.Agent{asking("a", "id", "Run: ls"), asking("b", "second", "Run: rm"), many}})
	for _, why := range []string{"it changed while another was selected", "it may be the first digit of 12"} {
		if m.browse("tab"); m.browse("1") != nil {
			t.Errorf("it was answered, although %s", why)
		}
	}
}

func TestAResultIsReadOnlyBySomeoneWhoIsThere(t *testing.T) {
	m, fleet := phone(t, done("a", true), done("b", true))
	shown := previewMsg{agent: "a", result: "r1"}
	m.Update(shown)
	m.previewSince, m.lastKey = time.Now().Add(-time.Hour), time.Now().Add(-time.Hour)
	if m.Update(shown); len(fleet.told) > 0 {
		t.Fatalf("with nobody there: %q", fleet.told)
	}
	// The second key passes over b before its result has been shown.
	m.Update(tea.KeyPressMsg{Code: 'j', Text: "j"})
	m.Update(tea.KeyPressMsg{Code: 'k', Text: "k"})
	if want := []string{"read a r1"}; !slices.Equal(fleet.told, want) {
		t.Fatalf("got %q, want %q", fleet.told, want)
	}
	if m.Update(fleetMsg{rows: []api.Agent{done("a", false), done("b", true)}}); m.rows[0].Name != "a" {
		t.Error("a row moved down under the user's keys")
	}
}

func TestTheScreenHoldsAnyTextAtAnySize(t *testing.T) {
	hostile := strings.Repeat("\x1b]0;title\a世界\tword \u202e\n", 60)
	rows := []api.Agent{asking("a", "id", hostile)}
	for i := range 15 {
		r := done(fmt.Sprint("b", i), true)
		r.LastReply, r.Title, r.Branch = api.OrNull(hostile), hostile, api.OrNull(hostile)
		rows = append(rows, r)
	}
	for _, size := range [][2]int{{45, 22}, {80, 24}, {20, 8}, {1, 3}, {200, 60}} {
		m, _ := phone(t, slices.Clone(rows)...)
		m.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
		for _, key := range []string{"", "space", "b", "j", "v"} {
			m.browse(key)
			m.preview = previewMsg{agent: m.selected, prompt: hostile, reply: hostile}
			screen := m.View().Content
			lines := strings.Split(screen, "\n")
			tooWide := slices.ContainsFunc(lines, func(l string) bool { return ansi.StringWidth(l) > size[0] })
			if len(lines) != size[1] || tooWide || strings.ContainsAny(screen, "\a\t\u202e") {
				t.Errorf("%v, after %q:\n%s", size, key, screen)
			}
			if choicesShow := strings.Contains(ansi.Strip(screen), "2  No"); size[0] >= 45 && m.selected == "a" && !choicesShow {
				t.Errorf("%v, after %q, hides the choices:\n%s", size, key, screen)
			}
		}
	}
}

func TestACancelledSendKeepsItsText(t *testing.T) {
	m, _ := phone(t, api.Agent{Name: "a", State: api.Working, Pane: "%1"})
	sending := m.send(&outgoing{agent: "a", text: "my words"})
	m.browse("c")
	m.Update(sending())
	if m.unsent["a"] != "my words" || !strings.Contains(m.status, "cancelled") {
		t.Errorf("it kept %q, and said %q", m.unsent["a"], m.status)
	}
	if m.browse("c"); !strings.Contains(m.status, "no send to a") {
		t.Errorf("a second cancel said %q", m.status)
	}
}
