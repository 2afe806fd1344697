// Command svg draws the output of `tmux capture-pane -p -e -N` as an SVG picture, for
// scripts/picture. It knows the styles that the dashboard uses and fails on any other,
// so that a picture never differs from the screen unnoticed. Each character takes one cell.
package main

import (
	"fmt"
	"html"
	"io"
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	cellWidth, cellHeight, baseline, margin = 9, 20, 15, 18

	paper, ink = "#16181d", "#d7dae0"
)

// colours are those of the codes 30 to 37.
var colours = [8]string{"#5c6370", "#ef6b73", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", ink}

// piece matches a change of style, or the text up to the next one.
var piece = regexp.MustCompile(`\x1b\[([0-9;]*)m|[^\x1b]+|\x1b`)

type style struct {
	colour               string
	bold, faint, reverse bool
}

func (s *style) apply(codes string) error {
	for code := range strings.SplitSeq(codes, ";") {
		switch n, _ := strconv.Atoi(code); {
		case n == 0:
			*s = style{colour: ink}
		case n == 1:
			s.bold = true
		case n == 2:
			s.faint = true
		case n == 7:
			s.reverse = true
		case n >= 30 && n <= 37:
			s.colour = colours[n-30]
		case n == 39:
			s.colour = ink
		case n == 49: // The default background is the only one.
		default:
			return fmt.Errorf("cannot draw the style %s", codes)
		}
	}
	return nil
}

// draw gives the text its exact width, so that columns line up in any font.
func (s *style) draw(text string, row, column int) (svg string) {
	x, y, width := margin+column*cellWidth, margin+row*cellHeight, utf8.RuneCountInString(text)*cellWidth
	attributes := fmt.Sprintf("fill=%q", s.colour)
	if s.reverse {
		svg = fmt.Sprintf(`<rect x="%d" y="%d" width="%d" height="%d" %s/>`+"\n", x, y, width, cellHeight, attributes)
		attributes = fmt.Sprintf("fill=%q", paper)
	}
	if strings.TrimSpace(text) == "" {
		return svg
	}
	if s.bold {
		attributes += ` font-weight="bold"`
	}
	if s.faint {
		attributes += ` opacity="0.6"`
	}
	return svg + fmt.Sprintf(`<text x="%d" y="%d" textLength="%d" xml:space="preserve" %s>%s</text>`+"\n",
		x, y+baseline, width, attributes, html.EscapeString(text))
}

func picture(screen string) (string, error) {
	var body strings.Builder
	lines := strings.Split(strings.TrimSuffix(screen, "\n"), "\n")
	// tmux carries a style over from one line to the next.
	pen, columns := style{colour: ink}, 0
	for row, line := range lines {
		column := 0
		for _, m := range piece.FindAllStringSubmatch(line, -1) {
			switch {
			case m[0] == "\x1b":
				return "", fmt.Errorf("line %d has an escape sequence that is not a style", row+1)
			case m[0][0] == '\x1b':
				if err := pen.apply(m[1]); err != nil {
					return "", err
				}
			default:
				body.WriteString(pen.draw(m[0], row, column))
				column += utf8.RuneCountInString(m[0])
			}
		}
		columns = max(columns, column)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="Menlo, 'DejaVu Sans Mono', Consolas, monospace" font-size="15">`+"\n"+
		`<rect width="100%%" height="100%%" rx="8" fill=%q/>`+"\n%s</svg>\n",
		columns*cellWidth+2*margin, len(lines)*cellHeight+2*margin, paper, body.String()), nil
}

func main() {
	screen, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	svg, err := picture(string(screen))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := io.WriteString(os.Stdout, svg); err != nil {
		log.Fatal(err)
	}
}
