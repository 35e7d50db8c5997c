//! Running a program under the runtime and turning what it leaves into a profile.
