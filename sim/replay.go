package sim

import (
	"fmt"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
)

func replayCommand(test string, replay explore.Replay) string {
	command := "go test"
	if native.Patch != nil {
		command = process.PatchedCommand("test")
	}
	return fmt.Sprintf("%s=%s %s %s", seedVariable, replay, command, process.Selection(process.RunPattern(test)))
}
