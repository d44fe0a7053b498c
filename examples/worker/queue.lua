#!lua flags=allow-oom
-- A Redis that a backlog has filled must let workers clear it, hence the flag.
--
-- The steps that must be atomic. Times are Redis's, so that the workers' clocks
-- need not agree. Redis does not roll back, so a job is always written to its
-- new place before it leaves the old.

local jobs = KEYS[1]    -- stream: waiting jobs, and running ones, which are pending in the group
local retries = KEYS[2] -- sorted set: jobs that are backing off, by when they are due
local done = KEYS[3]    -- stream: the latest results
local dead = KEYS[4]    -- stream: every job that was given up
local workers = KEYS[5] -- sorted set: workers, by when their lease ends

local group, worker = ARGV[2], ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- holds reports whether name holds an entry in that range. With no group, nobody does.
local function holds(name, first, last)
  return redis.pcall('XPENDING', jobs, group, first, last, 1, name)[1] ~= nil
end

local function queue_due_retries()
  for _, retry in ipairs(redis.call('ZRANGE', retries, '-inf', now, 'BYSCORE', 'LIMIT', 0, 1000)) do
    redis.call('XADD', jobs, '*', unpack(cjson.decode(retry), 2))
    redis.call('ZREM', retries, retry)
  end
end

local function forget_departed_workers()
  for _, name in ipairs(redis.call('ZRANGE', workers, '-inf', now, 'BYSCORE')) do
    if not holds(name, '-', '+') then -- deleting a consumer would drop its jobs
      redis.pcall('XGROUP', 'DELCONSUMER', jobs, group, name)
      redis.call('ZREM', workers, name)
    end
  end
end

local api = {}

function api.create_group()
  return redis.pcall('XGROUP', 'CREATE', jobs, group, '0', 'MKSTREAM') -- pcall keeps the error's prefix
end

function api.beat(args)
  local lease, lost = args[1], {}
  for i = 2, #args do
    local entry = args[i]
    if holds(worker, entry, entry) then
      redis.call('XCLAIM', jobs, group, worker, 0, entry, 'JUSTID') -- resets its idle time
    else
      table.insert(lost, entry)
    end
  end
  redis.call('ZADD', workers, now + lease, worker)
  queue_due_retries()
  forget_departed_workers()
  return lost
end

function api.settle(args)
  local entry, to, delay = unpack(args, 1, 3) -- the job's fields follow
  if not holds(worker, entry, entry) then
    return 0
  end
  if to == 'done' then
    redis.call('XADD', done, 'MAXLEN', '~', 10000, '*', unpack(args, 4))
  elseif to == 'dead' then
    redis.call('XADD', dead, '*', unpack(args, 4))
  else
    redis.call('ZADD', retries, now + delay, cjson.encode({ entry, unpack(args, 4) })) -- entry makes it unique
  end
  redis.call('XACK', jobs, group, entry)
  redis.call('XDEL', jobs, entry)
  return 1
end

local args = {}
for i = 4, #ARGV do -- too many, maybe, for unpack
  args[i - 3] = ARGV[i]
end
return api[ARGV[1]](args)
