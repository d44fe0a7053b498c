package greenlet_test

import (
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

func TestMain(m *testing.M) { testkit.MainWithoutDescriptors(m) }
