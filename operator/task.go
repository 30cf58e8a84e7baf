package operator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/operator/internal/store"
)

const (
	// MaxTasks bounds those of one operator, which keeps them in memory.
	MaxTasks = 200_000

	shortestPeriod = 10 * time.Millisecond
	// Keeps a due time within a seam.Time.
	longestDelay = 100 * 365 * 24 * time.Hour
	// A task with a shorter period than this is a tick.
	tickLimit = time.Minute
	// A task that could not run is tried again after a pause, which doubles with each failure.
	shortestRetry, longestRetry = time.Second, time.Minute
)

// A TaskHandler runs a task that is due. An error rolls the transaction back. A tick then waits for its next turn, and any
// other task is tried again after a pause.
type TaskHandler func(tx *Tx, task Task) error

// A Task is work for later. It is stored with the transaction that schedules it, and so survives a restart.
//
// A task with a period under a minute is a tick. Players see what it does at once, and the disk does within
// Config.SaveEvery; after a restart it carries on at its next turn. Any other task is on disk before it shows, takes effect
// once for each time that it is due, and runs at once if that was while the operator was down. Periods that were missed
// are not made up for.
//
// Ticks keep their pace whatever the wall clock does. Any other task is due at a date, which is Tx.Now plus After: it runs
// when the wall clock reaches that, and not again if the clock is then set back.
type Task struct {
	// Key names the task, to replace or cancel it. Empty: Schedule makes one up.
	Key string
	// Handler is a name in Config.Tasks.
	Handler string
	// Entity, unless zero, ties the task to a persistent entity. It waits while that is borrowed, and ends with it.
	Entity facade.EntityID
	// Data is for the handler, which must not change it. At most facade.MaxReliableSize bytes.
	Data []byte
	// After is the time until it first runs, and Every its period, of at least 10 ms. 0: it runs once.
	After, Every time.Duration
}

// A job is a task with its time.
type job struct {
	Task
	// When it is due, on the calendar. A tick keeps its first time here, since that gives all the others.
	due seam.Time
	// When it is next looked at: for a tick on the node's clock, and for any other on the calendar.
	at       seam.Time
	failures int
	// Its place in the job queue, or -1. Jobs that are due together run in the order of their serials.
	index  int
	serial uint64
}

func (t *Task) ticks() bool { return t.Every != 0 && t.Every < tickLimit }

// newJob takes the present on both clocks.
func newJob(task Task, now, date seam.Time, wait time.Duration) *job {
	j := &job{Task: task, due: date.Add(wait), at: date.Add(wait)}
	if j.ticks() {
		j.at = now.Add(wait)
	}
	return j
}

// untilTurn returns the wait for a periodic task's next turn, given the time since any of its turns.
func (t *Task) untilTurn(since time.Duration) time.Duration {
	return t.Every - (since%t.Every+t.Every)%t.Every
}

// Schedule adds a task, in place of any with the same key.
func (tx *Tx) Schedule(task Task) error {
	switch {
	case tx.operator.config.Tasks[task.Handler] == nil:
		return fmt.Errorf("%w: Config.Tasks has no handler %.40q", facade.ErrNotFound, task.Handler)
	case task.After < 0 || task.Every != 0 && task.Every < shortestPeriod || max(task.After, task.Every) > longestDelay:
		return fmt.Errorf("%w: Task.After is %v and Task.Every %v; each must be from 0 to 100 years, and a period at least %v",
			facade.ErrInvalid, task.After, task.Every, shortestPeriod)
	case len(task.Key) > MaxKeySize || len(task.Data) > facade.MaxReliableSize:
		return fmt.Errorf("%w: the task's key has %d bytes and its data %d, and the limits are %d and %d",
			facade.ErrTooLarge, len(task.Key), len(task.Data), MaxKeySize, facade.MaxReliableSize)
	}
	task.Data = bytes.Clone(task.Data)
	return tx.do(func() error {
		if !tx.hasTask(task.Key) && len(tx.operator.jobQueue.jobs)+tx.earlier.moreTasks+tx.changes.moreTasks >= MaxTasks {
			return fmt.Errorf("%w: an operator holds at most %d tasks", facade.ErrTooLarge, MaxTasks)
		}
		if err := tx.tie(task.Entity); err != nil {
			return err
		}
		if task.Key == "" {
			id := tx.operator.newID()
			task.Key = fmt.Sprintf("%016x-%08x", uint64(id.Incarnation), id.Counter)
		}
		tx.setTask(task.Key, newJob(task, tx.now, tx.date, task.After))
		return nil
	})
}

// tie keeps a task's entity awake.
func (tx *Tx) tie(entity facade.EntityID) error {
	if entity == (facade.EntityID{}) {
		return nil
	}
	id := harness.Of(tx.operator.node).EntityID(entity)
	switch r := tx.record(id); {
	case r == nil:
		return fmt.Errorf("%w: the task's entity %s is not a persistent one of this operator's", facade.ErrNotFound, entity)
	case !r.busy:
		woken := *r
		if err := tx.wake(&woken); err != nil {
			return err
		}
		tx.changes.entities.Set(id, &woken)
	}
	return nil
}

// Cancel removes a task, if there is one with the key. A periodic one may cancel itself.
func (tx *Tx) Cancel(key string) error {
	if key == "" || len(key) > MaxKeySize {
		return fmt.Errorf("%w: no task has the key %.40q", facade.ErrInvalid, key)
	}
	return tx.do(func() error {
		tx.setTask(key, nil)
		return nil
	})
}

func (tx *Tx) hasTask(key string) bool {
	switch {
	case tx.changes.tasks.Has(key):
		return tx.changes.tasks.Get(key) != nil
	case tx.earlier.tasks.Has(key):
		return tx.earlier.tasks.Get(key) != nil
	}
	return tx.operator.jobQueue.jobs[key] != nil
}

// setTask replaces a job, or with nil removes it.
func (tx *Tx) setTask(key string, j *job) {
	if tx.hasTask(key) {
		tx.changes.moreTasks--
	}
	if tx.changes.tasks.Set(key, j); j != nil {
		tx.changes.moreTasks++
	}
}

// endTasksOfDespawned adds that to a batch that is complete, so that despawning many entities takes one pass over its tasks.
func (o *Operator) endTasksOfDespawned(b *batch) {
	gone := map[facade.EntityID]bool{}
	for id, r := range b.entities.All() {
		if r == nil {
			gone[publicID(id)] = true
		}
	}
	for key, j := range b.tasks.All() {
		if j != nil && gone[j.Entity] {
			b.tasks.Set(key, nil)
		}
	}
	for id := range gone {
		for key := range o.jobQueue.tied[id] {
			if !b.tasks.Has(key) {
				b.tasks.Set(key, nil)
			}
		}
	}
}

// runnable reports whether a job may run now, and drops it if its entity has gone, as one can while its handler is missing.
func (o *Operator) runnable(b *batch, j *job) bool {
	if b.tasks.Has(j.Key) {
		return false // It has just been replaced or cancelled.
	}
	if j.Entity == (facade.EntityID{}) {
		return true
	}
	tx := Tx{operator: o, earlier: b}
	r := tx.record(harness.Of(o.node).EntityID(j.Entity))
	if r == nil && tx.err == nil {
		b.tasks.Set(j.Key, nil)
	}
	return r != nil && !r.lent
}

// takeTurn moves a tick on, and reports whether it runs.
func (o *Operator) takeTurn(b *batch, j *job) bool {
	now := o.engine.Now()
	o.counts.TicksMissed += uint64(now.Sub(j.at) / j.Every)
	o.jobQueue.requeue(j, now.Add(j.untilTurn(now.Sub(j.at))))
	// While the disk is full, what ticks did could only pile up, and be lost.
	if o.saveErr != nil {
		o.counts.TicksMissed++
		return false
	}
	return o.runnable(b, j)
}

// runJobs asks of each due job whether it runs, once those before it have.
func (o *Operator) runJobs(b *batch, due []*job, runs func(*batch, *job) bool) {
	if len(due) == 0 {
		return
	}
	o.runSteps(b, func() (step, bool) {
		for len(due) > 0 {
			j := due[0]
			if due = due[1:]; runs(b, j) {
				return o.stepOf(j), true
			}
		}
		return step{}, false
	})
}

func (o *Operator) stepOf(j *job) step {
	handler := o.config.Tasks[j.Handler]
	call := func(tx *Tx) error {
		if !j.ticks() {
			tx.read(func() { tx.setTask(j.Key, j.successor(tx.date)) })
		}
		return handler(tx, j.Task)
	}
	return step{handlerName{name: j.Handler, task: true}, call, func(err error) { o.noteRun(j, err) }}
}

// successor is nil for a job that runs once.
func (j *job) successor(date seam.Time) *job {
	if j.Every == 0 {
		return nil
	}
	date = max(date, j.due) // The clock may have been set back since it was found to be due.
	due := date.Add(j.untilTurn(date.Sub(j.due)))
	return &job{Task: j.Task, due: due, at: due}
}

func (o *Operator) noteRun(j *job, err error) {
	if errors.Is(err, store.ErrUnavailable) {
		return // It is no fault of the task's, so its pause does not grow.
	}
	o.counts.TaskRuns++
	if err == nil {
		j.failures = 0
		return
	}
	// A tick may fail a hundred times a second.
	if o.counts.TaskFailures++; j.failures&(j.failures+1) == 0 {
		o.config.Logger.Error("task failed", "task", j.Key, "handler", j.Handler, "times", j.failures+1, "error", err)
	}
	j.failures++
}

// retry puts back those of some due jobs that their batch has not replaced.
func (o *Operator) retry(due []*job) {
	date := o.date(o.engine.Now())
	for _, j := range due {
		o.jobQueue.requeue(j, date.Add(min(shortestRetry<<min(max(j.failures-1, 0), 8), longestRetry)))
	}
}

// storedTask is a job in the store. Its key is the record's.
type storedTask struct {
	Handler string          `json:"handler"`
	Entity  facade.EntityID `json:"entity,omitzero"`
	Data    []byte          `json:"data,omitzero"`
	Due     time.Time       `json:"due"`
	After   time.Duration   `json:"after_ns,omitzero"`
	Every   time.Duration   `json:"every_ns,omitzero"`
}

// encode returns nil for a nil job, which is a deletion.
func (j *job) encode(epoch time.Time) []byte {
	if j == nil {
		return nil
	}
	return encode(&storedTask{j.Handler, j.Entity, j.Data, epoch.Add(time.Duration(j.due)).UTC(), j.After, j.Every})
}

func (o *Operator) loadTasks(s store.Reader, now seam.Time) error {
	var bad error
	orphans, date := map[string]bool{}, o.date(now)
	err := s.Scan(store.Tasks, nil, nil, func(key, value []byte) bool {
		var t storedTask
		if bad = json.Unmarshal(value, &t); bad != nil {
			return false
		}
		task, wait := Task{string(key), t.Handler, t.Entity, t.Data, t.After, t.Every}, t.Due.Sub(o.epoch)-time.Duration(date)
		switch longest := max(t.After, t.Every); {
		case !task.ticks():
		case wait <= 0:
			wait = task.untilTurn(-wait)
		case wait > longest: // It was stored by a clock that was ahead. It keeps its phase, and as much of its delay as it can.
			wait = longest - t.Every + task.untilTurn(longest-wait)
		}
		j := newJob(task, now, date, wait)
		if o.config.Tasks[j.Handler] != nil {
			o.jobQueue.set(j.Key, j)
		} else if !orphans[j.Handler] {
			orphans[j.Handler] = true
			o.config.Logger.Warn("stored tasks have no handler, and wait", "handler", j.Handler)
		}
		return true
	})
	return errors.Join(err, bad)
}
