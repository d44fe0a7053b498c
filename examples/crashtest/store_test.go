package store

import (
	"fmt"
	"os"
	"testing"
	"time"

	_ "github.com/greenhub/greenhub/monkey/required"
	"github.com/greenhub/greenhub/sim"
)

func TestWhatWasSavedSurvives(t *testing.T) {
	sim.Explore(t, func() error {
		saved := ""
		db := sim.NewHost("db", func() error {
			if found, err := os.ReadFile("/clock"); string(found) < saved {
				return fmt.Errorf("found %q after saving %q (%v)", found, saved, err)
			}
			for {
				now := time.Now().Format(time.StampNano)
				if err := Save("/clock", []byte(now)); err != nil {
					return err
				}
				saved = now
			}
		})
		return sim.Chaos(time.Second, sim.Crashes(time.Second/10, db), sim.Kills(time.Second/10, db))
	})
}
