package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"sidedoor/lane"
)

func initCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Give this git project a folder of its own for its lanes",
		RunE: func(*cobra.Command, []string) error {
			folder, err := lane.InitProject()
			if err != nil {
				return err
			}
			out := newScreen()
			out.line("", span{"This project's lanes now meet in " + string(folder), bold})
			out.line("", span{"Every command and server started inside the project, or any of its worktrees, finds that folder. Git never commits it.", plain})
			out.line("", span{fmt.Sprintf("Lanes that are already running, scripts that write to inbox files and the original package stay where they were (%s by default): restart them, or point their %s here.", lane.SharedFolder(), lane.EnvDir), plain})
			out.line("", span{"Next, in a tab for each lane: sidedoor run NAME", plain})
			if s, err := g.settings(); err == nil && s.Folder != folder {
				defer warn(fmt.Sprintf("warning: --dir or %s says %s, and that comes first; unset it to use the project's folder", lane.EnvDir, s.Folder))
			}
			return out.Flush()
		},
	}
}
