package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"sidedoor/internal/project"
	"sidedoor/lane"
)

func initCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Give this git project a folder of its own for its lanes",
		RunE: func(*cobra.Command, []string) error {
			folder, err := project.Init()
			if errors.Is(err, project.ErrNoProject) {
				return fmt.Errorf("%w; set %s to the same folder for every lane instead (without it, lanes meet in %s)", err, lane.EnvDir, lane.SharedFolder())
			} else if err != nil {
				return err
			}
			out := newScreen()
			out.line("", span{"This project's lanes now meet in " + string(folder), bold})
			out.line("", span{"Every command and server started inside the project, or any of its worktrees, finds that folder. Git never commits it.", plain})
			out.line("", span{fmt.Sprintf("Lanes that are already running, scripts that write to inbox files and the original package stay where they were (%s by default): restart them, or point their %s here.", lane.SharedFolder(), lane.EnvDir), plain})
			out.line("", span{"Next: sidedoor up, or in a tab for each lane: sidedoor run NAME", plain})
			if s, err := g.settings(); err == nil && s.Folder != folder {
				defer warn(fmt.Sprintf("warning: --dir or %s says %s, and that comes first; unset it to use the project's folder", lane.EnvDir, s.Folder))
			}
			if err := project.Split(); err != nil {
				defer warn("warning: " + err.Error())
			}
			return out.Flush()
		},
	}
}
