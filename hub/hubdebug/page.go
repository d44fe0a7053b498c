package hubdebug

import (
	"cmp"
	_ "embed"
	"html/template"
	"slices"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// mostListed bounds the greenlets shown for each state and wait, so that the page
// stays usable at 100,000. The JSON has them all.
const mostListed = 20

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

type pageView struct {
	Hubs        []hubView
	ServedOnHub bool
}

type hubView struct {
	Number int
	Stats  hub.Stats
	Groups []*group
}

// activity is what a greenlet is doing.
type activity struct {
	State, Reason        string
	Cancelled            bool
	Location, Call, Cure string // of a wait that the cancellation does not end
}

func activityOf(info hub.GreenletInfo) activity {
	a := activity{State: info.State, Reason: info.Reason, Cancelled: info.Cancelled != ""}
	if info.Cure != "" {
		a.Location = info.Location
		a.Call = info.Call
		a.Cure = info.Cure
	}
	return a
}

// group is the greenlets that are doing the same thing.
type group struct {
	activity
	Count, Unlisted int
	Rows            []row
}

type row struct {
	hub.GreenletInfo
	Waited, CancelledFor time.Duration
}

func (hubs handler) views() (views []hubView) {
	for i, h := range hubs.resolve() {
		dump := h.Dump()
		groups := groupByWait(dump.Greenlets, (*core.Hub)(h).Now())
		views = append(views, hubView{Number: i + 1, Stats: dump.Stats, Groups: groups})
	}
	return views
}

// groupByWait puts the running greenlet first, then the stuck, and then the largest groups.
func groupByWait(greenlets []hub.GreenletInfo, now time.Time) (groups []*group) {
	age := func(t time.Time) time.Duration { return now.Sub(t).Round(time.Millisecond) }
	byWait := map[activity]*group{}
	for _, info := range greenlets {
		wait := activityOf(info)
		g := byWait[wait]
		if g == nil {
			g = &group{activity: wait}
			byWait[wait] = g
			groups = append(groups, g)
		}
		g.Count++
		if g.Count > mostListed {
			g.Unlisted++
			continue
		}
		g.Rows = append(g.Rows, row{info, age(info.Since), age(info.CancelledSince)})
	}
	rank := func(g *group) int {
		switch {
		case g.State == "running":
			return 2*len(greenlets) + 1
		case g.Cure != "":
			return len(greenlets) + g.Count
		}
		return g.Count
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(rank(b), rank(a)) })
	return groups
}
