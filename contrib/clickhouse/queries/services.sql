-- What did each host and service pay in the last day? The service is from --label service=NAME.
SELECT host, visitParamExtractString(labels, 'service') AS service, sum(cost_ns) AS time_ns,
       sum(count) AS faults, max(cost_ns) AS slowest_ns
FROM pfprof.faults
WHERE time > now() - 86400 AND kind IS NOT NULL
GROUP BY host, service
ORDER BY time_ns DESC
LIMIT 50
