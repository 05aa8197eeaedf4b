package cli

import (
	"bufio"
	"cmp"
	"encoding/json/v2"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"sidedoor/sanitize"
)

// A screen is an output, and what is known of the terminal behind it. A write
// error is kept until Flush.
type screen struct {
	*bufio.Writer
	width    int // zero if there is no terminal to fit
	terminal bool
	coloured bool
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func newScreen() *screen { return screenOn(os.Stdout) }

func screenOn(file *os.File) *screen {
	s := &screen{Writer: bufio.NewWriterSize(file, 32<<10), terminal: isTerminal(file)}
	if s.terminal {
		s.width, _, _ = term.GetSize(int(file.Fd()))
		s.coloured = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return s
}

// A style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A span is text in one style. The screen makes it harmless.
type span struct {
	text  string
	style style
}

func (s *screen) paint(text string, st style) {
	if s.coloured && st != plain && text != "" {
		text = "\x1b[" + string(st) + "m" + text + "\x1b[0m"
	}
	_, _ = s.WriteString(text)
}

// line writes spans as one line. If the terminal is too narrow it goes on under
// indent, so that no text can start at the margin and pose as a heading.
func (s *screen) line(indent string, spans ...span) {
	column := 0
	for _, sp := range spans {
		text := sanitize.Line(sp.text)
		for s.width > len(indent)+1 && text != "" {
			head, width := fit(text, s.width-column, column > len(indent))
			column += width
			if head == text {
				break
			}
			s.paint(strings.TrimRight(head, " "), sp.style)
			s.paint("\n"+indent, plain)
			text, column = strings.TrimLeft(text[len(head):], " "), len(indent)
		}
		s.paint(text, sp.style)
	}
	s.paint("\n", plain)
}

// oneLine writes spans as one line, cut to the terminal's width.
func (s *screen) oneLine(spans ...span) {
	room := cmp.Or(s.width, math.MaxInt32)
	for _, sp := range spans {
		text := sanitize.Line(sp.text)
		room -= uniseg.StringWidth(text)
		if room < 1 {
			head, _ := fit(text, room+uniseg.StringWidth(text)-1, false)
			s.paint(head+"…", sp.style)
			break
		}
		s.paint(text, sp.style)
	}
	s.paint("\n", plain)
}

// fit returns as much of text as room holds, up to a space if it can. It splits
// a word only if the line has nothing else on it.
func fit(text string, room int, lineStarted bool) (head string, width int) {
	end, space := 0, 0
	for rest, state := text, -1; rest != ""; {
		var cluster string
		var w int
		cluster, rest, w, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if cluster == " " && end > 0 {
			space = end
		}
		width += w
		if width > room {
			if space > 0 || lineStarted {
				end = space
			}
			break
		}
		end += len(cluster)
	}
	return text[:end], width
}

// columnWidths returns how wide each column is, and all of them together.
func columnWidths(rows [][]span) (widths []int, total int) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell.text))
		}
	}
	for _, width := range widths {
		total += width + 2
	}
	return widths, total - 2
}

// table writes rows with their columns aligned, and calls after following each.
func (s *screen) table(rows [][]span, after func(row int)) {
	widths, _ := columnWidths(rows)
	for n, row := range rows {
		for i := range len(row) - 1 {
			row[i].text += strings.Repeat(" ", widths[i]-uniseg.StringWidth(row[i].text)+2)
		}
		s.line("    ", row...)
		after(n)
	}
}

// json writes one value as a line.
func (s *screen) json(value any) error {
	data, err := json.Marshal(value, sanitize.Lenient)
	if err == nil {
		_, err = fmt.Fprintln(s, sanitize.JSON(string(data)))
	}
	return err
}
