package cli

import (
	"github.com/spf13/cobra"

	"sidedoor/internal/doctor"
	"sidedoor/internal/traffic"
)

func doctorCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find out why a message did not arrive",
		Long: `Check the folder, its files, the watcher and each lane's mail.
Each finding names its fix. Exits 1 if there is one.`,
		RunE: func(*cobra.Command, []string) error {
			s, err := g.settings()
			if err != nil {
				return err
			}
			roster, survey, findings := doctor.Diagnose(s)
			out := newScreen()
			if asJSON {
				for _, finding := range findings {
					_ = out.json(finding) // Flush has the error
				}
			} else {
				out.line("  ", span{"Folder: " + string(s.Folder), plain})
				_ = out.lanes(traffic.Overview{Folder: s.Folder, Roster: roster, Survey: survey}, false) // likewise
				out.findings(findings)
			}
			if err := out.Flush(); err != nil || len(findings) == 0 {
				return err
			}
			return exit(exitFailed)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each finding as a JSON object")
	return cmd
}

func (s *screen) findings(findings []doctor.Finding) {
	s.line("")
	for _, f := range findings {
		where := "folder"
		if f.Lane != "" {
			where = "lane " + string(f.Lane)
		}
		s.line("  ", span{where + ": ", red}, span{f.Problem, plain})
		s.text("fix: "+f.Fix, cyan)
	}
	if len(findings) == 0 {
		s.line("", span{"Nothing is wrong.", green})
	}
}
