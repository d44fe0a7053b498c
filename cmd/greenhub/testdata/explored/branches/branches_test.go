package branches

import (
	"os/exec"
	"testing"
)

func TestPasses(t *testing.T) { t.Log(Toss()) }

func TestFailsInTwoWays(t *testing.T) {
	if Toss() == "heads" {
		panic("heads")
	}
	select {}
}

func TestParts(t *testing.T) {
	t.Run("good", func(*testing.T) {})
	t.Run("it's bad", func(t *testing.T) { t.Error("bad part") })
}

func TestSkips(t *testing.T) { t.Skip("not today") }

func TestStartsAProcess(t *testing.T) {
	if err := exec.Command("true").Run(); err != nil {
		t.Fatal(err)
	}
}
