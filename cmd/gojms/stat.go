package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/gojms/gojms/internal/msgjson"
	"github.com/gojms/gojms/jms"
	"github.com/gojms/gojms/rabbitmq"
)

// counts describes a destination. A figure is nil if the broker does not give it.
type counts struct {
	Destination string `json:"destination"`
	Pending     *int64 `json:"pending"`
	Consumers   *int64 `json:"consumers"`
	Enqueued    *int64 `json:"enqueued"`
	Dequeued    *int64 `json:"dequeued"`
}

func newStatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stat [DEST...]",
		Short: "Count the messages and consumers of destinations",
		Long: `Show the pending, enqueued and dequeued messages and the consumers of each DEST, or of every queue.

ActiveMQ needs <statisticsBrokerPlugin/> for this, and takes wildcards. RabbitMQ needs the names of
queues, and counts only consumers and the messages that wait for one.`,
		Example: `  gojms stat
  gojms stat orders 'topic://prices.>'
  gojms stat orders --json | jq .pending`,
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: completeDestination,
	}
	broker := newEndpoint(cmd)
	asJSON := cmd.Flags().Bool("json", false, "write a JSON object for each destination")
	timeout := cmd.Flags().Duration("timeout", 5*time.Second, "how long to wait for each of the broker's answers")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if *timeout <= 0 {
			return usageError("--timeout must be above 0")
		}
		dests := make([]jms.Destination, max(len(args), 1))
		dests[0] = jms.Queue(">")
		for i, arg := range args {
			if dests[i], err = parseDestination(arg); err != nil {
				return err
			}
		}
		return broker.use(cmd, func(ctx context.Context, conn *jms.Connection) error {
			var rows []counts
			var failures error
			for _, dest := range dests {
				for _, member := range dest.Members() {
					found, err := count(ctx, conn, member, *timeout)
					rows, failures = append(rows, found...), errors.Join(failures, err)
				}
			}
			if len(rows) == 0 && failures != nil {
				return failures
			}
			return errors.Join(failures, printCounts(cmd.OutOrStdout(), rows, *asJSON))
		})
	}
	return cmd
}

func count(ctx context.Context, conn *jms.Connection, dest jms.Destination, timeout time.Duration) ([]counts, error) {
	caps, err := conn.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	if caps.System == "rabbitmq" {
		return countOnRabbitMQ(ctx, conn, dest, timeout)
	}
	rows, err := countOnActiveMQ(ctx, conn, dest, timeout)
	switch {
	case err != nil:
		return nil, fmt.Errorf("count %s: %w", dest, err)
	case len(rows) == 0 && !dest.IsWildcard():
		return nil, fmt.Errorf("there is no %s", dest)
	}
	slices.SortFunc(rows, func(a, b counts) int { return cmp.Compare(a.Destination, b.Destination) })
	return rows, nil
}

func countOnRabbitMQ(ctx context.Context, conn *jms.Connection, dest jms.Destination, timeout time.Duration) ([]counts, error) {
	if !dest.IsQueue() || dest.IsWildcard() {
		return nil, usageError("RabbitMQ counts only queues, and cannot list them: name each one")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	q := &rabbitmq.InspectQueue{Name: dest.Name()}
	if err := conn.Exec(ctx, q); err != nil {
		return nil, err
	}
	return []counts{{Destination: dest.String(), Pending: new(int64(q.Ready)), Consumers: new(int64(q.Consumers))}}, nil
}

// countOnActiveMQ asks the statistics plugin, which sends a map for each match and then an empty one.
func countOnActiveMQ(ctx context.Context, conn *jms.Connection, dest jms.Destination, timeout time.Duration) (rows []counts, err error) {
	const plugin = "ActiveMQ.Statistics.Destination."
	replies, err := conn.TempQueue(ctx)
	if err != nil {
		return nil, err
	}
	consumer, err := (&source{dest: replies}).subscribe(ctx, conn, jms.AutoAck)
	if err != nil {
		return nil, err
	}
	query := jms.NewEmptyMessage()
	query.SetReplyTo(replies)
	query.SetPersistent(false)
	_ = query.SetTTL(time.Hour) // for a broker without the plugin, which queues it
	if err := conn.Send(ctx, jms.NewDestination(dest.Kind(), plugin+dest.Name()+plugin+"List.End.With.Null"), query); err != nil {
		return nil, err
	}
	for {
		reply, err := receiveWithin(ctx, consumer, timeout)
		if errors.Is(err, jms.ErrNoMessage) {
			return nil, fmt.Errorf("no answer in %v: the broker needs <statisticsBrokerPlugin/> among its plugins", timeout)
		} else if err != nil {
			return nil, err
		}
		figures, err := reply.Map()
		if err != nil || len(figures) == 0 {
			return rows, err
		}
		figure := func(name string) *int64 {
			if n, ok := figures[name].(int64); ok {
				return &n
			}
			return nil
		}
		name, _ := figures["destinationName"].(string)
		rows = append(rows, counts{name, figure("size"), figure("consumerCount"), figure("enqueueCount"), figure("dequeueCount")})
	}
}

func printCounts(w io.Writer, rows []counts, asJSON bool) error {
	if asJSON {
		for _, row := range rows {
			line, err := msgjson.Encode(row)
			if err == nil {
				_, err = fmt.Fprintf(w, "%s\n", line)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DESTINATION\tPENDING\tCONSUMERS\tENQUEUED\tDEQUEUED")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			cell(row.Destination), figureCell(row.Pending), figureCell(row.Consumers), figureCell(row.Enqueued), figureCell(row.Dequeued))
	}
	return table.Flush()
}

func figureCell(n *int64) string {
	if n == nil {
		return "-"
	}
	return strconv.FormatInt(*n, 10)
}
