package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

type sendFlags struct {
	globals *globals
	draft   lane.Draft
	meta    []string
	wait    durationFlag
	asJSON  bool
	kinds   [len(kindFlags)]bool
}

var kindFlags = [...]struct {
	kind  inbox.Kind
	usage string
}{
	{inbox.Ask, "the target owes an answer"},
	{inbox.Answer, "the work that was asked for is done, and this is the result"},
	{inbox.Decline, "you cannot do what was asked, or will not"},
	{inbox.FYI, "wake nobody; it comes with the next read"},
	{inbox.Cancel, "withdraw the ask that --reply-to names"},
}

func sendCommand(g *globals) *cobra.Command {
	f := sendFlags{globals: g}
	cmd := &cobra.Command{
		Use:   "send TARGET [TEXT... | -]",
		Short: "Send a message to a lane, to several (a,b) or to all ('*')",
		Long: `Send a message to a lane, to several (a,b) or to all ('*').
With "-" for the text, or with no text and a pipe, stdin is sent as it is.`,
		Example: `  sidedoor send dev "the login test fails" --meta round=3
  git diff | sidedoor send arch,test -
  sidedoor send dev --lane ci --strict -- "--race found a bug"
  sidedoor send dev,test "is main green?" --wait 5m
  sidedoor send w1,w2,w3 "run the slow tests" --ask --any
  sidedoor send arch "all green" --answer
  sidedoor send '*' "main is red" --fyi`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: g.completeFirstLane,
		RunE: func(cmd *cobra.Command, args []string) error {
			l, err := g.actor()
			if err == nil {
				err = f.compose(args)
			}
			if err != nil {
				return err
			}
			return f.send(cmd.Context(), l)
		},
	}
	adviseOnFlags(cmd, `put "--" before a text that holds a dash at the start of a word`)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.meta, "meta", nil, "add a meta entry, as `key=value` (repeatable)")
	flags.StringVar(&f.draft.ReplyTo, "reply-to", "", "the `id` of the ask that this answers, or is about")
	flags.BoolVar(&f.draft.Strict, "strict", false, "store nothing if a lane is unknown or would block it")
	for i, each := range kindFlags {
		flags.BoolVar(&f.kinds[i], string(each.kind), false, each.usage)
	}
	flags.BoolVar(&f.draft.Any, "any", false, "ask just one of the targets: a live one with the fewest debts")
	flags.Var(&f.wait, "wait", "ask, wait this long for the answers, and print them")
	flags.BoolVar(&f.asJSON, "json", false, "print one JSON object a line")
	return cmd
}

func (f *sendFlags) compose(args []string) error {
	if len(args) == 0 || len(args) == 1 && isTerminal(os.Stdin) || args[0] == "" {
		return usagef("give a target and a text, as in: sidedoor send dev \"hello\"")
	}
	if len(args) > 2 && args[len(args)-1] == "-" {
		return usagef(`give either a text or "-" for stdin, not both`)
	}
	if err := f.chooseKind(); err != nil {
		return err
	}
	targets, err := lane.ParseTargets(args[0])
	if err != nil {
		return usageError{err}
	}
	for _, entry := range f.meta {
		key, value, ok := strings.Cut(entry, "=")
		if !ok || key == "" || !utf8.ValidString(entry) {
			return usagef("--meta takes key=value, not %q", entry)
		}
		f.draft.Meta = f.draft.Meta.With(inbox.StringField(key, value))
	}
	text := strings.Join(args[1:], " ")
	if len(args) == 1 || text == "-" {
		data, err := io.ReadAll(io.LimitReader(os.Stdin, inbox.MaxLine+1))
		if err != nil {
			return err
		}
		if len(data) > inbox.MaxLine {
			return inbox.ErrTooLarge
		}
		text = strings.TrimPrefix(string(data), "\ufeff")
	}
	if !utf8.ValidString(text) {
		return errors.New("the text is not UTF-8; convert it (iconv -c -t UTF-8), or send the file's path")
	}
	f.draft.To, f.draft.Text = targets, sanitize.NewText(text)
	return nil
}

func (f *sendFlags) chooseKind() error {
	if f.wait.Duration > 0 || f.draft.Any {
		f.draft.Kind = inbox.Ask
	}
	for i, each := range kindFlags {
		if f.kinds[i] && cmp.Or(f.draft.Kind, each.kind) != each.kind {
			return usagef("give only one of --ask, --answer, --decline, --fyi and --cancel; --wait and --any imply --ask")
		} else if f.kinds[i] {
			f.draft.Kind = each.kind
		}
	}
	if f.draft.Kind == inbox.Cancel && f.draft.ReplyTo == "" {
		return usagef("--cancel needs --reply-to, with the id of the ask")
	}
	return nil
}

func (f *sendFlags) send(ctx context.Context, l *lane.Lane) (err error) {
	var wait *lane.Wait
	if f.wait.Duration > 0 {
		if wait, err = l.NewWait(); err != nil {
			return err
		}
	}
	receipts, err := l.Send(f.draft)
	if err != nil {
		return err
	}
	out := newScreen()
	if err := f.report(out, receipts); err != nil || wait == nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, f.wait.Duration)
	defer cancel()
	wait.Answer = func(m inbox.Message) error { return out.mail(f.asJSON, m) }
	wait.Other = func(m inbox.Message) { _ = screenOn(os.Stderr).mail(false, m) } // there is nowhere left to report to
	answers, err := wait.For(ctx, receipts)
	switch {
	case err != nil:
		return err
	case answers.Missing != "":
		if ctx.Err() != nil {
			warn(fmt.Sprintf("no reply within %v", f.wait.Duration))
		}
		warn(answers.Missing)
		for _, id := range answers.Open {
			warn("the ask stays open, and `" + f.globals.command(l, "read") + "` shows a later answer; to withdraw it, run: " + f.globals.command(l, "cancel", id))
		}
		return exit(exitNothing)
	case answers.Declined > 0:
		return exit(exitDeclined)
	}
	return nil
}

// report leaves stdout to the reply, if one is awaited.
func (f *sendFlags) report(out *screen, receipts []lane.Receipt) (err error) {
	for _, r := range receipts {
		state := strings.TrimSuffix(string(r.State)+", "+string(r.Activity), ", ")
		stored := fmt.Sprintf("stored for %s (%s), id=%s", r.To, state, r.ID)
		switch {
		case f.asJSON && f.wait.Duration == 0:
			_ = out.json(r) // Flush has the error
		case r.OK && f.wait.Duration == 0:
			out.line("  ", span{stored, plain})
		case r.OK:
			warn(stored + "; waiting for the reply")
		}
		if failed := out.Flush(); failed != nil && r.OK {
			warn(stored + ", but that cannot be printed: " + failed.Error()) // and is no reason to send again
		}
		if r.Warning != "" {
			warn("warning: " + r.Warning)
		}
		if !r.OK {
			warn(r.Error)
			err = exit(exitFailed)
		}
	}
	return err
}
