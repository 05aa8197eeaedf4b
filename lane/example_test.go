package lane_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"sidedoor/allowlist"
	"sidedoor/inbox"
	"sidedoor/lane"
	"sidedoor/sanitize"
)

// Two lanes send to a third, which admits one of them.
func Example() {
	dir, err := os.MkdirTemp("", "lanes")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	for _, name := range []inbox.Name{"arch", "stray"} {
		sender, err := lane.New(lane.Settings{Name: name, Folder: inbox.Folder(dir)})
		if err != nil {
			log.Panic(err)
		}
		receipts, err := sender.Send(lane.Draft{To: []inbox.Name{"dev"}, Text: sanitize.NewText("Build the login page.")})
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(name, "stored:", receipts[0].OK)
	}

	dev, err := lane.New(lane.Settings{Name: "dev", Folder: inbox.Folder(dir), Allow: allowlist.List{"arch"}})
	if err != nil {
		log.Panic(err)
	}
	_, err = dev.Read(context.Background(), lane.ReadOptions{}, func(page lane.Page) error {
		for _, message := range page.Messages {
			fmt.Printf("from %s: %s\n", message.From(), message.Content)
		}
		fmt.Println(page.Notes)
		return nil // so the page is marked read
	})
	if err != nil {
		log.Panic(err)
	}
	// Output:
	// arch stored: true
	// stray stored: true
	// from arch: Build the login page.
	// [the allowlist blocked 1 line, from stray]
}
