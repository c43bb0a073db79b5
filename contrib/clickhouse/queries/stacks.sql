-- Which code cost the fleet most fault time in the last day?
SELECT comm, kind, arraySlice(stack, 1, 5) AS frames, sum(cost_ns) AS time_ns, sum(count) AS faults
FROM pfprof.faults
WHERE time > now() - 86400 AND kind IS NOT NULL
GROUP BY comm, kind, frames
ORDER BY time_ns DESC
LIMIT 50
