package explore

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A model is a program of one goroutine, whose timer can be late at each of its moments.
type model struct {
	moments int
	symptom func(Plan) string
	runs    int
}

func lateAt(moments ...int) (plan Plan) {
	for _, moment := range moments {
		plan = append(plan, Step{Count: uint32(moment), Action: fireTimer})
	}
	return plan
}

func (m *model) run(plan Plan) Course {
	m.runs++
	follower := newFollower(plan)
	e := Explorer{log: log{listsOptions: true}}
	for moment := range m.moments {
		if step := lateAt(moment)[0]; follower.delays(step) {
			e.log.take(record{Step: step})
		} else {
			e.log.decline(step)
		}
	}
	return e.Course(m.symptom(e.log.plan))
}

func (m *model) shrink(plan Plan) Shrunk[Course] { return Shrink(m.run(plan), ShrinkTime, m.run) }

func (m *model) everyStep() (plan Plan) {
	for moment := range m.moments {
		plan = append(plan, lateAt(moment)...)
	}
	return plan
}

// needs returns a symptom that comes with all the steps of any one of causes.
func needs(causes ...Plan) func(Plan) string {
	return func(plan Plan) string {
		for _, cause := range causes {
			if !slices.ContainsFunc(cause, func(s Step) bool { return !slices.Contains(plan, s) }) {
				return "failure"
			}
		}
		return ""
	}
}

func checkShrunk(t rapid.TB, got Shrunk[Course], want Plan) {
	t.Helper()
	if got.Plan == nil || !slices.Equal(*got.Plan, want) || !slices.Equal(got.Run.Plan, want) {
		t.Fatalf("shrunk to %v, want %v", got.Plan, want)
	}
}

func TestShrinkKeepsOnlyTheCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		moments := rapid.IntRange(5, 60).Draw(t, "moments")
		cause := rapid.SliceOfNDistinct(rapid.IntRange(0, moments-1), 0, 4, rapid.ID).Draw(t, "cause")
		slices.Sort(cause)
		m := model{moments: moments, symptom: needs(lateAt(cause...))}
		checkShrunk(t, m.shrink(m.everyStep()), lateAt(cause...))
	})
}

func TestShrinkFindsStepsThatTheSeedDidNotTake(t *testing.T) {
	for name, c := range map[string]struct{ detour, fewest Plan }{
		"one for three":      {lateAt(1, 3, 5), lateAt(8)},
		"one for the middle": {lateAt(0, 2, 4, 9), lateAt(0, 6, 9)},
		"two for four":       {lateAt(0, 1, 2, 3), lateAt(5, 7)},
	} {
		t.Run(name, func(t *testing.T) {
			m := model{moments: 10, symptom: needs(c.detour, c.fewest)}
			checkShrunk(t, m.shrink(c.detour), c.fewest)
		})
	}
}

func TestShrinkDoesNotSlipToAnotherBug(t *testing.T) {
	m := model{moments: 10, symptom: func(plan Plan) string {
		if symptom := needs(lateAt(2, 6))(plan); symptom != "" {
			return symptom
		}
		return "another failure"
	}}
	checkShrunk(t, m.shrink(m.everyStep()), lateAt(2, 6))
}

func TestShrinkMakesFewRunsOfALongPlan(t *testing.T) {
	cause := lateAt(17, 9_000, 19_990)
	m := model{moments: 20_000, symptom: needs(cause)}
	checkShrunk(t, m.shrink(m.everyStep()), cause)
	if m.runs > 200 {
		t.Errorf("it took %d runs", m.runs)
	}
}

func TestAccount(t *testing.T) {
	shrunk := func(moments int, symptom func(*model) func(Plan) string) string {
		m := &model{moments: moments}
		m.symptom = symptom(m)
		return m.shrink(m.everyStep()).Account()
	}
	onlyOnce := func(m *model) func(Plan) string {
		return func(Plan) string { return strings.Repeat("failure", max(2-m.runs, 0)) }
	}
	for want, got := range map[string]string{
		"needs no switch or fault":  shrunk(3, func(*model) func(Plan) string { return needs(nil) }),
		"\n  2. a late timer":       shrunk(3, func(*model) func(Plan) string { return needs(lateAt(0, 2)) }),
		"to 100 or fewer":           shrunk(longestStory+1, func(m *model) func(Plan) string { return needs(m.everyStep()) }),
		"in that way a second time": shrunk(3, onlyOnce),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in: %s", want, got)
		}
	}
}

func TestAccountOwnsUpToATimeSlice(t *testing.T) {
	account := Shrunk[Course]{Run: Course{Slices: 1}, Plan: new(Plan), Repeats: true}.Account()
	if !strings.Contains(account, "time slice") {
		t.Errorf("the account is: %s", account)
	}
}
