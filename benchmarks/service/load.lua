-- A wrk script. Arguments: a mode, an API key, the experiments' prefix and how many there are.
-- In "loop" mode every assignment is answered, with the same rate on all arms so that none stops.
-- "guarded" is the same with three metrics beside each reward. In "varied" mode an experiment
-- has as many metrics as the remainder of its number by four, as in designs.py. In "track" mode
-- each request has one event of a new visitor, as a browser sends it.
local mode, prefix, count, headers
local waiting, first, last, turn = {}, 1, 0, 0

function init(args)
  mode, prefix, count = args[1], args[3], tonumber(args[4])
  headers = { ["Authorization"] = "Bearer " .. args[2], ["Content-Type"] = "application/json" }
  math.randomseed(1)
  if mode == "empty" or mode == "poll" or mode == "track" then response = nil end
end

local function path(number, route)
  return "/v1/experiments/" .. prefix .. number .. "/" .. route
end

local function event()
  return math.random() < 0.1 and 1 or 0
end

function request()
  if mode == "empty" then return wrk.format("GET", "/", headers) end
  if mode == "poll" then return wrk.format("GET", path(0, "decision"), headers) end
  if mode == "track" then
    local id = string.format("%s-%.15f", prefix, math.random())
    local body = '{"anonymousId":"%s","messageId":"%s","event":"Order Completed"}'
    return wrk.format("POST", "/v1/track", headers, body:format(id, id))
  end
  if first <= last then
    local number, id = unpack(waiting[first])
    waiting[first], first = nil, first + 1
    local body = '{"assignment_id":"' .. id .. '","reward":' .. event()
    local metrics = {}
    for index = 1, mode == "guarded" and 3 or mode == "varied" and tonumber(number) % 4 or 0 do
      metrics[index] = string.format('"m%d":%d', index - 1, event())
    end
    if #metrics > 0 then body = body .. ',"metrics":{' .. table.concat(metrics, ",") .. "}" end
    body = body .. "}"
    return wrk.format("POST", path(number, "observations"), headers, body)
  end
  turn = (turn + 1) % count
  return wrk.format("POST", path(turn, "assignments"), headers, "")
end

-- wrk does not pair an answer with its request, so each arm's name starts with its experiment.
function response(status, _, body)
  local id, number = body:match('^{"id":"([^"]+)","arm":"(%d+)')
  if id then
    last = last + 1
    waiting[last] = { number, id }
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '\n{"rate": %f, "p50": %f, "p99": %f, "errors": %d}\n',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, errors.status + errors.timeout + errors.read + errors.write))
end
