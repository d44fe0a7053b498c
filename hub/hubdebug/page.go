package hubdebug

import (
	"cmp"
	_ "embed"
	"html/template"
	"slices"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/core"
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

// group is the greenlets that are doing the same thing.
type group struct {
	State, Reason   string
	Count, Unlisted int
	Rows            []row
}

type row struct {
	hub.GreenletInfo
	Waited time.Duration
}

func (hubs handler) views() (views []hubView) {
	for i, h := range hubs.resolve() {
		dump := h.Dump()
		views = append(views, hubView{i + 1, dump.Stats, groupByWait(dump.Greenlets, (*core.Hub)(h).Now())})
	}
	return views
}

// groupByWait puts the running greenlet first, and then the largest groups.
func groupByWait(greenlets []hub.GreenletInfo, now time.Time) (groups []*group) {
	byWait := map[[2]string]*group{}
	for _, info := range greenlets {
		wait := [2]string{info.State, info.Reason}
		g := byWait[wait]
		if g == nil {
			g = &group{State: info.State, Reason: info.Reason}
			byWait[wait], groups = g, append(groups, g)
		}
		if g.Count++; g.Count > mostListed {
			g.Unlisted++
			continue
		}
		g.Rows = append(g.Rows, row{info, now.Sub(info.Since).Round(time.Millisecond)})
	}
	rank := func(g *group) int {
		if g.State == "running" {
			return len(greenlets) + 1
		}
		return g.Count
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(rank(b), rank(a)) })
	return groups
}
