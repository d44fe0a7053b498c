package cancelfixes

import _ "github.com/greenhub/greenhub/monkey/all"
