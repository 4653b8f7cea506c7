package jobs

import (
	"context"

	"github.com/riverqueue/river"

	"github.com/busbar-energy/busbar/domain/attention"
)

type surveyArgs struct{}

func (surveyArgs) Kind() string { return "survey_meters" }

var surveySchedule = river.NewPeriodicJob(river.PeriodicInterval(attention.SurveyInterval), func() (river.JobArgs, *river.InsertOpts) {
	return surveyArgs{}, &river.InsertOpts{MaxAttempts: 1}
}, &river.PeriodicJobOpts{RunOnStart: true})

func addAttentionWorkers(workers *river.Workers, service *attention.Service) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[surveyArgs]) error { return service.Survey(ctx) }))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[attention.StepArgs]) error {
		return service.Step(ctx, job.Args.ID)
	}))
}
