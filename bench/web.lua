-- Has wrk check every reply, say when the first has come, and end with a tally.
local thread

function setup(t) thread = t end

replies, wrong = 0, 0

function response(status, _, body)
  if replies == 0 then
    io.stderr:write("under way\n")
  end
  replies = replies + 1
  if status ~= 200 or body ~= "hello, world\n" then
    wrong = wrong + 1
  end
end

function done(summary)
  local e = summary.errors
  local faults = thread:get("wrong") + e.connect + e.read + e.write + e.timeout
  print(string.format("tally %d %d %d", summary.requests, summary.duration, faults))
end
