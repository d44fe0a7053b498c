package suite

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// patchedM is what the simulation's patch adds to testing.M.
type patchedM interface {
	GreenhubSearch(begin func(tests int) (search func(*testing.T)))
	GreenhubRunOnly(test string, begin func() (deadline time.Time, end func()))
}

// wholeTask begins the task of a seed's process, and the test's name follows. The patched runtime knows it too.
const wholeTask = "whole "

// Install does nothing, unless greenhub explore has started this test binary. It is called as package
// sim is initialised.
func Install(simulate Simulate) {
	text, exploring := os.LookupEnv(SettingsVariable)
	m, patched := any((*testing.M)(nil)).(patchedM)
	if !exploring || !patched || !simruntime.Available() {
		return
	}
	settings, err := decodeSettings(text)
	exitIf(err)
	test, isSeed := strings.CutPrefix(os.Getenv(process.Variable), wholeTask)
	// Neither is for the programs that TestMain starts, nor for a test to see.
	exitIf(os.Unsetenv(SettingsVariable))
	exitIf(os.Unsetenv(process.Variable))
	if !isSeed {
		m.GreenhubSearch((&searcher{Settings: settings}).begin)
		return
	}
	explore.NameTest(test)
	r := &run{Settings: settings, simulate: simulate}
	m.GreenhubRunOnly(test, r.beginTest)
	native.PatchSimulator().SimulateWhole(r.whole)
}

func exitIf(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "greenhub explore:", err)
		os.Exit(1)
	}
}
