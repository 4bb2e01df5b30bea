package broker

import (
	"slices"
	"strings"

	"github.com/gojms/gojms/internal/openwire"
	"github.com/gojms/gojms/jms"
)

// The names that ActiveMQ's statistics plugin answers to.
const (
	destinationStatistics  = "ActiveMQ.Statistics.Destination"
	brokerStatistics       = "ActiveMQ.Statistics.Broker"
	subscriptionStatistics = "ActiveMQ.Statistics.Subscription"

	endWithNull    = destinationStatistics + ".List.End.With.Null"
	firstTimestamp = destinationStatistics + ".Include.First.Message.Timestamp"
)

// answerStatistics replies to a message if it is a statistics query, and reports whether it was.
func (b *Broker) answerStatistics(query *message, properties map[string]any) bool {
	var replies []map[string]any
	switch to := query.Destination.Name; {
	case query.ReplyTo == name{}:
		return false
	case strings.HasPrefix(to, destinationStatistics):
		replies = b.destinationReplies(query.Destination, properties)
	case strings.HasPrefix(to, brokerStatistics):
		replies = append(replies, b.brokerReply(properties))
	case strings.HasPrefix(to, subscriptionStatistics):
		replies = b.subscriptionReplies()
	default:
		return false
	}
	for _, figures := range replies {
		if figures != nil {
			figures["brokerName"], figures["brokerId"] = brokerName, string(b.id)
		}
		m := b.asAdvisory(&message{Destination: query.ReplyTo, CorrelationID: query.CorrelationID, Priority: 4, Timestamp: now()})
		if err := m.wire().SetBody(&jms.Body{Kind: jms.MapBody, Map: figures}, false, nil, ownLimits); err != nil {
			b.log.Warn("cannot answer a statistics query", "error", err)
			continue
		}
		b.publishOrLog(m)
	}
	return true
}

func (b *Broker) destinationReplies(query name, properties map[string]any) (replies []map[string]any) {
	asked := strings.TrimPrefix(strings.TrimPrefix(query.Name, destinationStatistics), ".")
	query.Name = strings.ReplaceAll(asked, endWithNull, "")
	_, withTimestamp := properties[firstTimestamp]
	for _, d := range slices.SortedFunc(slices.Values(b.matching(patternsOf(query.JMS()))), compareDestinations) {
		reply := figures(d.policy.MemoryLimit, d)
		reply["destinationName"] = d.name.String()
		if withTimestamp && d.queue != nil {
			for e := range d.queue.all() {
				reply["firstMessageTimestamp"] = e.msg.BrokerInTime
				break
			}
		}
		replies = append(replies, reply)
	}
	if _, end := properties[endWithNull]; end || query.Name != asked {
		replies = append(replies, nil)
	}
	return replies
}

func (b *Broker) brokerReply(properties map[string]any) map[string]any {
	_, reset := properties[brokerStatistics+".Reset"]
	var all []*destination
	for _, d := range b.destinations {
		if all = append(all, d); reset {
			d.counts = counts{}
		}
	}
	reply := figures(0, all...)
	reply["storeUsage"], reply["storeLimit"] = b.stored, b.config.StoreLimit
	reply["storePercentUsage"] = percent(b.stored, b.config.StoreLimit)
	reply["openwire"], reply["dataDirectory"] = b.url, b.config.Dir
	return reply
}

// figures adds up the counts of some destinations.
func figures(memoryLimit int64, dests ...*destination) map[string]any {
	sum := func(count func(*destination) int64) (total int64) {
		for _, d := range dests {
			total += count(d)
		}
		return total
	}
	size := sum(func(d *destination) int64 { return int64(d.size) })
	memory := sum(func(d *destination) int64 { return d.memory })
	return map[string]any{
		"size":               size,
		"enqueueCount":       sum(func(d *destination) int64 { return d.enqueued }),
		"dequeueCount":       sum(func(d *destination) int64 { return d.dequeued }),
		"dispatchCount":      sum(func(d *destination) int64 { return d.dispatched }),
		"expiredCount":       sum(func(d *destination) int64 { return d.expired }),
		"inflightCount":      sum(func(d *destination) int64 { return int64(d.inFlight) }),
		"consumerCount":      sum(func(d *destination) int64 { return int64(d.consumers()) }),
		"producerCount":      sum(func(d *destination) int64 { return int64(d.producers) }),
		"averageMessageSize": memory / max(1, size),
		"memoryUsage":        memory,
		"memoryLimit":        memoryLimit,
		"memoryPercentUsage": percent(memory, memoryLimit),
	}
}

func percent(used, limit int64) int32 {
	if limit <= 0 {
		return 0
	}
	return int32(100 * float64(used) / float64(limit))
}

func (b *Broker) subscriptionReplies() (replies []map[string]any) {
	for _, c := range b.byID {
		for _, con := range c.consumers {
			if info := con.info; info.Destination.Type == openwire.TypeQueue || info.Destination.Type == openwire.TypeTopic {
				replies = append(replies, map[string]any{
					"destinationName": info.Destination.Name, "clientId": c.info.ClientID,
					"connectionId": string(c.info.ConnectionID), "sessionId": info.ConsumerID.SessionID,
					"selector": info.Selector, "dispatchedCounter": con.dispatched, "dequeueCounter": con.dequeued,
					"prefetchSize": int32(con.prefetch), "dispatchedQueueSize": int32(con.held),
					"exclusive": info.Exclusive, "retroactive": info.Retroactive,
				})
			}
		}
	}
	return replies
}
