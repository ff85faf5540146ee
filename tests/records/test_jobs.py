from leafscope.records.jobs import Job


class Waiting(Job[bool]):
    def work(self):
        return self.stopping.wait(30)


def test_a_job_is_stopped_when_its_seconds_are_over():
    assert Waiting().run(seconds=0.01)
