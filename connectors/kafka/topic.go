package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/busbar-energy/busbar/domain/connection"
	"github.com/busbar-energy/busbar/domain/delivery"
)

// The size of a batch of records: Kafka's default, and the most that is sent whatever a topic allows.
const (
	usualLimit   = 1 << 20
	highestLimit = 64 << 20
)

// ensureTopic creates a topic that is missing, with the cluster's default partitions and replicas.
func ensureTopic(ctx context.Context, client *kgo.Client, topic string) error {
	known, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}, AllowAutoTopicCreation: true}).RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, t := range known.Topics {
		err = kerr.ErrorForCode(t.ErrorCode)
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}}
		created, failed := request.RequestWith(ctx, client)
		if failed != nil {
			return failed
		}
		for _, t := range created.Topics {
			err = kerr.ErrorForCode(t.ErrorCode)
		}
	}
	switch {
	case err == nil, errors.Is(err, kerr.TopicAlreadyExists), errors.Is(err, kerr.LeaderNotAvailable): // the last while it is being made
		return nil
	case errors.Is(err, kerr.InvalidTopicException):
		return &delivery.RefusalError{Cause: fmt.Sprintf("the broker does not take %q as the name of a topic", topic), Final: true}
	}
	return &connection.Failure{Message: fmt.Sprintf("the topic %s cannot be used or created; create it, and give the user access (%v)", topic, err)}
}

// limitOf returns the size of the largest batch that a topic takes. A user may lack the right to ask.
func limitOf(ctx context.Context, client *kgo.Client, topic string) (int32, error) {
	const setting = "max.message.bytes"
	described, err := (&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{setting}},
	}}).RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	for _, resource := range described.Resources {
		for _, config := range resource.Configs {
			if config.Name == setting && config.Value != nil {
				limit, err := strconv.ParseInt(*config.Value, 10, 32)
				return min(max(int32(limit), 512), highestLimit), err
			}
		}
	}
	return usualLimit, nil
}
