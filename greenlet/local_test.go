package greenlet_test

import (
	"fmt"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
)

func TestLocalBelongsToOneGreenlet(t *testing.T) {
	var a, b greenlet.Local[int]
	var failure greenlet.Local[error]
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		a.Set(1)
		failure.Set(nil)
		wantErr(t, greenlet.Spawn(func() error {
			want(t, "in a child", fmt.Sprint(a.Lookup()), "0 false")
			a.Set(2)
			return nil
		}).Join(), nil)
		want(t, "values", fmt.Sprint(a.Get(), b.Get()), "1 0")
		want(t, "a nil value", fmt.Sprint(failure.Lookup()), "<nil> true")
		a.Delete()
		want(t, "deleted", fmt.Sprint(a.Lookup()), "0 false")
	})
	want(t, "outside a hub", fmt.Sprint(a.Lookup()), "0 false")
}

func TestInheritedPassesOnlyDownwards(t *testing.T) {
	var user, other greenlet.Inherited[string]
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		user.Set("ann")
		child := greenlet.Spawn(func() error {
			other.Set("x")
			got, err := greenlet.Map(greenlet.NewPool(1), []int{0}, func(int) (string, error) { return user.Get() + other.Get(), nil })
			want(t, "in a descendant", fmt.Sprint(got), "[annx]")
			return err
		})
		user.Set("bob")
		deleter := greenlet.Spawn(func() error {
			user.Delete()
			want(t, "deleted", user.Get(), "")
			return nil
		})
		wantErr(t, greenlet.JoinAll(child, deleter), nil)
		want(t, "in the parent", user.Get()+other.Get(), "bob")
	})
}

func TestParentIsKeptOnlyByTheLiving(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		var grandchild *greenlet.Greenlet
		child := greenlet.Spawn(func() error { grandchild = greenlet.Spawn(parkForever); return nil })
		want(t, "main's parent", greenlet.Current().Parent(), nil)
		want(t, "the child's", child.Parent(), greenlet.Current())
		wantErr(t, child.Join(), nil)
		want(t, "the grandchild's", grandchild.Parent(), child)
		want(t, "the dead child's", child.Parent(), nil)
	})
}
