package cli

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/mailbox"
	"sidedoor/internal/traffic"
	"sidedoor/internal/words"
	"sidedoor/sanitize"
)

type logFlags struct {
	query                 traffic.Query
	from, to              []string
	since, until          string
	asJSON, oneline, full bool
}

func logCommand(g *globals) *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log [LANE...]",
		Short: "Show and search the traffic between lanes",
		Long: `Show the mail of all lanes, or to and from those named, merged by time, with how
far each message has come. A blocked one's text is left out. Marks nothing.`,
		Example: `  sidedoor log -f --oneline
  sidedoor log --from arch --to dev --grep login --since tuesday --until tuesday
  sidedoor log --thread k3o6qgju5f73
  sidedoor log --open`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeLanes,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := g.settings()
			if err == nil {
				err = f.complete(args, cmd.Flags().Changed("lines"))
			}
			if err != nil {
				return err
			}
			out, q := newScreen(), f.query
			var failure error
			q.Folder, q.Flush = s.Folder, out.Flush
			q.Failed = func(err error) {
				warn(err.Error())
				failure = exit(exitFailed)
			}
			shown := 0
			q.Show = func(row traffic.Row) error {
				shown++
				return f.show(out, row)
			}
			if err = untilStopped(q.Follow, func() error { return traffic.Log(cmd.Context(), q) }); err != nil || q.Follow {
				return err
			}
			if failure == nil && shown == 0 && q.Thread != "" && q.Last > 0 {
				return fmt.Errorf("no message of a thread with the id %.80q matches; 'sidedoor log' shows the ids", q.Thread)
			}
			return failure
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVarP(&f.query.Follow, "follow", "f", false, "go on with new messages, and each change of a state")
	flags.IntVarP(&f.query.Last, "lines", "n", 50, "show the last `N` matches (all, with --thread or --open)")
	flags.StringArrayVar(&f.from, "from", nil, "only mail from these `lanes`")
	flags.StringArrayVar(&f.to, "to", nil, "only mail to these `lanes`")
	flags.StringVar(&f.since, "since", "", "only mail from this `time` on: 2h, 2027-01-05, tuesday or 14:30")
	flags.StringVar(&f.until, "until", "", "only mail before this `time`, or up to the end of this day")
	flags.StringVar(&f.query.Grep, "grep", "", "only mail with these `words` or this regular expression, in any letter case")
	flags.StringVar(&f.query.Thread, "thread", "", "only the thread that holds this `id`")
	flags.BoolVar(&f.query.Open, "open", false, "only asks that have no answer yet")
	flags.BoolVar(&f.oneline, "oneline", false, "print one line for each message")
	flags.BoolVar(&f.full, "full", false, "on a terminal, print long messages whole")
	flags.BoolVar(&f.asJSON, "json", false, "print one JSON object a line")
	_ = cmd.RegisterFlagCompletionFunc("from", g.completeLanes)
	_ = cmd.RegisterFlagCompletionFunc("to", g.completeLanes)
	return cmd
}

func (f *logFlags) complete(args []string, limited bool) (err error) {
	q := &f.query
	if q.Last < 0 {
		return usagef("-n takes a number from 0 up")
	}
	q.Thread = strings.TrimSpace(q.Thread)
	if !limited && (q.Thread != "" || q.Open) {
		q.Last = math.MaxInt32
	}
	for names, given := range map[*[]inbox.Name][]string{&q.Lanes: args, &q.From: f.from, &q.To: f.to} {
		if *names, err = parseNames(given); err != nil {
			return err
		}
	}
	if f.since != "" {
		if q.Since, _, err = words.ParseMoment(f.since, time.Now()); err != nil {
			return usagef("--since %.40q: %w", f.since, err)
		}
	}
	if f.until != "" {
		if _, q.Until, err = words.ParseMoment(f.until, time.Now()); err != nil {
			return usagef("--until %.40q: %w", f.until, err)
		}
		if q.Until.Before(q.Since) {
			return usagef("--until is before --since, so nothing can match; swap them")
		}
	}
	return nil
}

type entryJSON struct {
	Lane   inbox.Name       `json:"lane"`
	From   string           `json:"from"`
	State  mailbox.Delivery `json:"state"`
	Offset int64            `json:"offset"`
	inbox.Message
	Since  time.Time `json:"state_since,omitzero"`
	Error  string    `json:"error,omitzero"`
	Open   bool      `json:"open,omitzero"`
	Change bool      `json:"change,omitzero"`
}

var deliveryStyles = map[mailbox.Delivery]style{
	mailbox.Waiting: yellow, mailbox.Rung: yellow, mailbox.Read: green, mailbox.Forwarded: cyan, mailbox.Blocked: red, mailbox.Skipped: red,
	mailbox.Answered: green, mailbox.Declined: red, mailbox.Withdrawn: dim,
}

func (f *logFlags) show(out *screen, r traffic.Row) error {
	if f.asJSON {
		row := entryJSON{Lane: r.Lane, From: inbox.Sender(r.From), State: r.Delivery, Offset: r.Offset, Message: r.Message, Since: r.Since, Open: r.Open, Change: r.Change}
		if r.Why != nil {
			row.Error = r.Why.Error()
		}
		return out.json(row)
	}
	heading := []span{
		{clock(r.Message.Time()), dim},
		{fmt.Sprintf("  %-7s", r.Delivery), deliveryStyles[r.Delivery]},
		{"  " + inbox.Sender(r.From) + " → " + string(r.Lane), bold},
	}
	text, textStyle := r.Message.Content.String(), plain
	if r.Why != nil {
		text, textStyle = inbox.Line{Offset: r.Offset, Fault: r.Why}.Skipped().Error(), dim
	} else if r.Delivery == mailbox.Blocked {
		text, textStyle = fmt.Sprintf("(text withheld; it is at byte %d of the inbox)", r.Offset), dim
	}
	switch {
	case r.Change:
		heading[0].text = clock(r.Since)
		out.line("    ", append(heading, span{"  " + cmp.Or(labelled("id=", r.ID), fmt.Sprint("byte ", r.Offset)) + "  (changed)", dim})...)
	case f.oneline:
		heading = append(heading, span{labelled("  ", r.Message.ID), dim}, span{labelled("  ", string(r.Message.Kind)), yellow})
		out.oneLine(append(heading, span{"  " + words.Brief(text, 200), textStyle})...)
	default:
		r.Message.Content = sanitize.Text{}
		if out.terminal && !f.full && f.query.Thread == "" {
			text = clip(text)
		}
		out.message(heading, r.Message)
		out.text(text, textStyle)
	}
	return nil // Flush has any error
}

func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + text
}

// clip keeps the first few lines of a long text.
func clip(text string) string {
	const lines, runes = 3, 400
	all := strings.SplitAfter(strings.TrimRight(text, "\n"), "\n")
	head := fmt.Sprintf("%.*s", runes, strings.Join(all[:min(len(all), lines)], ""))
	if len(text)-len(head) < 40 && len(all) <= lines+1 {
		return text
	}
	return fmt.Sprintf("%s … (%s more; --full shows all)", strings.TrimSpace(head), words.Plural(len(text)-len(head), "byte"))
}
