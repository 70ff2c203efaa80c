"""`GET /v1/capabilities`, by which Hermes Agent's clients learn what they can use."""

from typing import Any

from emma.api.models import MODEL_NAME
from emma.api.routing import private_router
from emma.api.streaming import SESSION_HEADER

router = private_router()

OFFERED = (
    "chat_completions chat_completions_streaming responses_api responses_streaming run_submission run_status "
    "run_events_sse run_stop run_approval_response tool_progress_events approval_events session_resources "
    "session_chat session_chat_streaming session_fork memory_write_api jobs_admin"
)
NOT_OFFERED = "admin_config_rw audio_api realtime_voice skills_api cors"

ENDPOINTS = {
    "health": "GET /health",
    "models": "GET /v1/models",
    "chat_completions": "POST /v1/chat/completions",
    "responses": "POST /v1/responses",
    "runs": "POST /v1/runs",
    "run_status": "GET /v1/runs/{run_id}",
    "run_events": "GET /v1/runs/{run_id}/events",
    "run_approval": "POST /v1/runs/{run_id}/approval",
    "run_stop": "POST /v1/runs/{run_id}/stop",
    "sessions": "GET /api/sessions",
    "session_create": "POST /api/sessions",
    "session": "GET /api/sessions/{session_id}",
    "session_update": "PATCH /api/sessions/{session_id}",
    "session_delete": "DELETE /api/sessions/{session_id}",
    "session_messages": "GET /api/sessions/{session_id}/messages",
    "session_fork": "POST /api/sessions/{session_id}/fork",
    "session_chat": "POST /api/sessions/{session_id}/chat",
    "session_chat_stream": "POST /api/sessions/{session_id}/chat/stream",
}


@router.get("/v1/capabilities")
async def get_capabilities() -> dict[str, Any]:
    return {
        "object": "hermes.api_server.capabilities",
        "platform": "emma",
        "model": MODEL_NAME,
        "auth": {"type": "bearer", "required": True},
        "runtime": {
            "mode": "server_agent",
            "tool_execution": "server",
            "split_runtime": False,
            "description": "Emma runs its own tools on the server, inside the caller's home.",
        },
        "features": {
            **dict.fromkeys(OFFERED.split(), True),
            **dict.fromkeys(NOT_OFFERED.split(), False),
            "session_continuity_header": SESSION_HEADER,
            "session_key_header": None,
        },
        "endpoints": {
            name: dict(zip(("method", "path"), route.split(), strict=True)) for name, route in ENDPOINTS.items()
        },
    }
