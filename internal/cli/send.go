package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"sidedoor/inbox"
	"sidedoor/internal/asks"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

type sendFlags struct {
	draft            lane.Draft
	meta             []string
	wait             durationFlag
	asJSON           bool
	ask, fyi, cancel bool
}

func sendCommand(g *globals) *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send TARGET [TEXT... | -]",
		Short: "Send a message to a lane, to several (a,b) or to all ('*')",
		Long: `Send a message to a lane, to several (a,b) or to all ('*').
With "-" for the text, or with no text and a pipe, stdin is sent as it is.`,
		Example: `  sidedoor send dev "the login test fails" --meta round=3
  git diff | sidedoor send arch,test -
  sidedoor send dev --lane ci --strict -- "--race found a bug"
  sidedoor send dev,test "is main green?" --wait 5m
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
	flags.StringVar(&f.draft.ReplyTo, "reply-to", "", "the `id` of the message that this answers")
	flags.BoolVar(&f.draft.Strict, "strict", false, "store nothing if a lane is unknown or would block it")
	flags.BoolVar(&f.ask, "ask", false, "the target owes an answer")
	flags.BoolVar(&f.fyi, "fyi", false, "wake nobody; it comes with the next read")
	flags.BoolVar(&f.cancel, "cancel", false, "withdraw the ask that --reply-to names")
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
	for kind, given := range map[inbox.Kind]bool{inbox.Ask: f.ask || f.wait.Duration > 0, inbox.FYI: f.fyi, inbox.Cancel: f.cancel} {
		if given && f.draft.Kind != inbox.Plain {
			return usagef("give only one of --ask, --fyi and --cancel; --wait implies --ask")
		} else if given {
			f.draft.Kind = kind
		}
	}
	if f.cancel && f.draft.ReplyTo == "" {
		return usagef("--cancel needs --reply-to, with the id of the ask")
	}
	return nil
}

func (f *sendFlags) send(ctx context.Context, l *lane.Lane) (err error) {
	waits := f.wait.Duration > 0
	var replies lane.Replies
	if waits {
		if replies, err = l.ExpectReplies(); err != nil {
			return err
		}
	}
	receipts, err := (&asks.Sender{Lane: l}).Send(f.draft, 0)
	if err != nil {
		return err
	}
	out := newScreen()
	if err := f.report(out, receipts); err != nil || !waits {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, f.wait.Duration)
	defer cancel()
	err = asks.Wait(ctx, l, replies, receipts, func(m inbox.Message) error { return out.mail(f.asJSON, m) })
	if unanswered, ok := errors.AsType[asks.Unanswered](err); ok {
		if ctx.Err() != nil {
			warn(fmt.Sprintf("no reply within %v", f.wait.Duration))
		}
		warn(string(unanswered) + ". The message stays stored, and 'sidedoor read' shows a later reply")
		return exit(exitNothing)
	}
	return err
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
