"""Ties a worker's life to its parent's on Windows, which has no process groups to kill."""

import ctypes
from typing import Any

# From the Windows API's winnt.h.
_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_TERMINATE = 0x0001
_PROCESS_SET_QUOTA = 0x0100


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION. Only `flags` is set."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", ctypes.c_uint32),
        ("working_set_sizes", ctypes.c_size_t * 2),
        ("process_limit", ctypes.c_uint32),
        ("affinity", ctypes.c_size_t),
        ("scheduling_classes", ctypes.c_uint32 * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits", ctypes.c_size_t * 4),
    )


class JobObject:
    """Windows ends the process and its children when this is closed, or when the parent dies."""

    def __init__(self, process_id: int) -> None:
        kernel: Any = ctypes.WinDLL("kernel32", use_last_error=True)  # type: ignore[attr-defined]
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        kernel.OpenProcess.restype = ctypes.c_void_p
        self._kernel = kernel
        self._handle = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        kernel.SetInformationJobObject(
            self._handle, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        )
        rights = _PROCESS_TERMINATE | _PROCESS_SET_QUOTA
        process = ctypes.c_void_p(kernel.OpenProcess(rights, False, process_id))
        # This fails only if the process has already died, which its parent finds out anyway.
        kernel.AssignProcessToJobObject(self._handle, process)
        kernel.CloseHandle(process)

    def close(self) -> None:
        handle = self._handle
        self._handle = ctypes.c_void_p()
        if handle:
            self._kernel.CloseHandle(handle)
